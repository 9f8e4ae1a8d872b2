#include "register/op_def_registry.h"

namespace ops {

// y is the sum over all ranks of x times weight.
class TiledMatmulAllReduce : public OpDef {
  public:
    explicit TiledMatmulAllReduce(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).FormatList({ge::FORMAT_ND});
        Input("weight").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).FormatList({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).FormatList({ge::FORMAT_ND});
        Attr("group").AttrType(REQUIRED).String();
        Attr("tiles").AttrType(OPTIONAL).Int(4);
        AICore().AddConfig("ascend910b").AddConfig("ascend910_93").AddConfig("ascend950");
        MC2().HcclGroup("group");
    }
};

OP_ADD(TiledMatmulAllReduce);

}  // namespace ops
