#include "../../common/host.h"

namespace ops {

// Sends each token to the rank of its expert. rows[r] starts with those from rank r, and keeps its other rows.
class TokenDispatch : public OpDef {
  public:
    explicit TokenDispatch(const char* name) : OpDef(name) {
        using namespace ge;
        Input("x").ParamType(REQUIRED).DataType({DT_FLOAT16, DT_BF16}).Format({FORMAT_ND, FORMAT_ND});
        Input("experts").ParamType(REQUIRED).DataType({DT_INT32, DT_INT32}).Format({FORMAT_ND, FORMAT_ND});
        Output("rows").ParamType(REQUIRED).DataType({DT_FLOAT16, DT_BF16}).Format({FORMAT_ND, FORMAT_ND});
        Attr("group").AttrType(REQUIRED).String();
        Attr("rank_id").AttrType(REQUIRED).Int();
        AICore().AddConfig("ascend910_93");
        MC2().HcclGroup("group");
    }
};

OP_ADD(TokenDispatch);

}  // namespace ops

static ge::graphStatus Tile(gert::TilingContext* context) {
    return TileMoe(context, context->GetOutputShape(0)->GetStorageShape());
}

IMPL_OP_OPTILING(TokenDispatch).Tiling(Tile);
