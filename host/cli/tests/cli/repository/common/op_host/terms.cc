#include "terms.h"

// The kit has the bank of tuned tilings, and its headers let `vector` go unqualified.
namespace tuningtiling {
void Register(const vector<int>& shapes);
static const bool isRegistered = (Register({}), true);
}  // namespace tuningtiling

#include "acl/acl.h"
#include "fill_key.h"
#include "hccl/hcom.h"
#include "hcom/hcom_topo_info.h"
#include "register/tilingdata_base.h"
#include "version/runtime_version.h"

static_assert(sizeof(optiling::Mc2ServerCfg) == 16 && sizeof(optiling::Mc2HcommCfg) == 280);

// What a tiling may ask of the runtime and of HCCL.
static bool KnowsTheMachine() {
    int32_t version = 0;
    ge::HcomTopoInfo::TopoInfo group;
    return aclsysGetVersionNum("runtime", &version) == ACL_SUCCESS && version == RUNTIME_VERSION_NUM &&
           std::string(aclrtGetSocName()).rfind("Ascend9", 0) == 0 && BUILD_OPEN_PROJECT && getenv("ASCEND_HOME_PATH") &&
           ge::HcomTopoInfo::Instance().TryGetGroupTopoInfo("all", group) && group.rank_size == 2;
}

ge::graphStatus TileFill(gert::TilingContext* context, int32_t start) {
    static int calls = 0;
    if (!KnowsTheMachine()) return ge::GRAPH_FAILED;
    const auto* terms = context->GetAttrs()->GetListInt(1);
    for (size_t i = 0; i < terms->GetSize(); i++) start += terms->GetData()[i];
    context->GetTilingData<FillTiling>()->value = start + calls++;
    context->SetTilingKey(GET_TPL_TILING_KEY(*context->GetAttrs()->GetInt(0), true));
    return context->SetBlockDim(1);
}
