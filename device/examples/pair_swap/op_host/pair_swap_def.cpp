#include "register/op_def_registry.h"

namespace ops {

// Ranks 2n and 2n + 1 swap their matrices.
class PairSwap : public OpDef {
  public:
    explicit PairSwap(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_INT32, ge::DT_FLOAT}).FormatList({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_INT32, ge::DT_FLOAT}).FormatList({ge::FORMAT_ND});
        Attr("group").AttrType(REQUIRED).String();
        AICore().AddConfig("ascend910b").AddConfig("ascend910_93");
        MC2().HcclGroup("group");
    }
};

OP_ADD(PairSwap);

}  // namespace ops
