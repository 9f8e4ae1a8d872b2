#include "../../common/mailbox.h"

extern "C" __global__ __aicore__ void token_dispatch(GM_ADDR x, GM_ADDR experts, GM_ADDR rows, GM_ADDR, GM_ADDR tilingGm) {
    REGISTER_TILING_DEFAULT(MoeTiling);
    GET_TILING_DATA_WITH_STRUCT(MoeTiling, tiling, tilingGm);
    Mailbox<DTYPE_X> mailbox(tiling);
    for (uint32_t peer = GetBlockIdx(); peer < tiling.ranks; peer += GetBlockNum()) {
        int32_t sent = 0;
        for (uint32_t token = 0; token < tiling.tokens; token++) {
            if (View<uint32_t>(experts).GetValue(token) != peer) continue;
            mailbox.Copy(mailbox.Token(tiling.rank, peer, sent++), View<DTYPE_X>(x)[token * tiling.hidden]);
        }
        mailbox.Signal(peer, sent);
    }
    for (uint32_t peer = GetBlockIdx(); peer < tiling.ranks; peer += GetBlockNum()) {
        const int32_t count = mailbox.Await(peer);
        for (int32_t row = 0; row < count; row++) {
            const uint32_t at = (peer * tiling.tokens + row) * tiling.hidden;
            mailbox.Copy(View<DTYPE_X>(rows)[at], mailbox.Token(peer, tiling.rank, row));
        }
    }
    mailbox.Close();
}
