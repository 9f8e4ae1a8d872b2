// What the graph engine knows of a communicator. Repositories carry copies of the vendor's header, so this one has its
// guard, and the functions keep no state in the object.
#ifndef METADEF_CXX_INC_EXTERNAL_HCOM_HCOM_TOPO_INFO_H_
#define METADEF_CXX_INC_EXTERNAL_HCOM_HCOM_TOPO_INFO_H_

#include "hccl_sched/communicators.h"

namespace ge {

struct HcomTopoInfo {
    enum class TopoLevel { L0, L1, L2, MAX };
    struct TopoLevelDesc {
        uint32_t comm_sets, rank_size;
    };
    struct TopoInfo {
        int64_t rank_size;
        void* notify_handle;
        TopoLevelDesc topo_level_descs[int(TopoLevel::MAX)];
        uint64_t local_window_size;
    };

    static HcomTopoInfo& Instance();
    Status GetGroupRankSize(const char* group, int64_t& ranks);
    Status GetGroupLocalWindowSize(const char* group, uint64_t& bytes);
    bool TryGetGroupTopoInfo(const char* group, TopoInfo& info);
};

}  // namespace ge

#endif
