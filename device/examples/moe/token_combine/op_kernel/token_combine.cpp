#include "../../common/mailbox.h"

extern "C" __global__ __aicore__ void token_combine(GM_ADDR rows, GM_ADDR experts, GM_ADDR y, GM_ADDR, GM_ADDR tilingGm) {
    REGISTER_TILING_DEFAULT(MoeTiling);
    GET_TILING_DATA_WITH_STRUCT(MoeTiling, tiling, tilingGm);
    Mailbox<DTYPE_Y> mailbox(tiling);
    for (uint32_t peer = GetBlockIdx(); peer < tiling.ranks; peer += GetBlockNum()) {
        for (uint32_t row = 0; row < tiling.tokens; row++) {
            const uint32_t at = (peer * tiling.tokens + row) * tiling.hidden;
            mailbox.Copy(mailbox.Token(tiling.rank, peer, row), View<DTYPE_Y>(rows)[at]);
        }
        mailbox.Signal(peer, tiling.tokens);
    }
    for (uint32_t peer = GetBlockIdx(); peer < tiling.ranks; peer += GetBlockNum()) {
        mailbox.Await(peer);
        uint32_t row = 0;
        for (uint32_t token = 0; token < tiling.tokens; token++) {
            if (View<uint32_t>(experts).GetValue(token) != peer) continue;
            mailbox.Copy(View<DTYPE_Y>(y)[token * tiling.hidden], mailbox.Token(peer, tiling.rank, row++));
        }
    }
    mailbox.Close();
}
