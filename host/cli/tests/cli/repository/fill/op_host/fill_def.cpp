#include "register/op_def_registry.h"

namespace ops {

struct Fill : OpDef {
    explicit Fill(const char* name) : OpDef(name) {
        Output("y").ParamType(REQUIRED).DataTypeList({ge::DT_INT32}).FormatList({ge::FORMAT_ND});
        Attr("scale").AttrType(REQUIRED).Int();
        Attr("terms").AttrType(OPTIONAL).ListInt({});
        AICore().AddConfig("ascend910_93", OpAICoreConfig().ExtendCfgInfo("opFile.value", "fill_a3"));
        AICore().AddConfig("ascend950", OpAICoreConfig().ExtendCfgInfo("opFile.value", "fill_apt"));
    }
};

OP_ADD(Fill);

}  // namespace ops
