#include "../../common/host.h"

namespace ops {

// Sends the rows of TokenDispatch back, and puts each in its token's place.
class TokenCombine : public OpDef {
  public:
    explicit TokenCombine(const char* name) : OpDef(name) {
        using namespace ge;
        Input("rows").ParamType(REQUIRED).DataType({DT_FLOAT16, DT_BF16}).Format({FORMAT_ND, FORMAT_ND});
        Input("experts").ParamType(REQUIRED).DataType({DT_INT32, DT_INT32}).Format({FORMAT_ND, FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({DT_FLOAT16, DT_BF16}).Format({FORMAT_ND, FORMAT_ND});
        Attr("group").AttrType(REQUIRED).String();
        Attr("rank_id").AttrType(REQUIRED).Int();
        AICore().AddConfig("ascend910_93");
        MC2().HcclGroup("group");
    }
};

OP_ADD(TokenCombine);

}  // namespace ops

static ge::graphStatus Tile(gert::TilingContext* context) {
    return TileMoe(context, context->GetInputShape(0)->GetStorageShape());
}

IMPL_OP_OPTILING(TokenCombine).Tiling(Tile);
