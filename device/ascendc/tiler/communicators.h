// Answers host code's questions about communicators, in place of HCCL's library.
#pragma once

#include "hccl_sched/topology.h"
#include "library.h"

namespace hccl_sched {
namespace tiler {

// A handle is the group's name.
static HcclResult FindGroup(const char* group, HcclComm* communicator) {
    return *communicator = strdup(group), HCCL_SUCCESS;
}

static HcclResult CountRanks(const char* group, uint32_t* ranks) {
    *ranks = Facts()["groups"].count(group) ? Fact("groups", group) : Fact("hccl_sched", "ranks");
    return HCCL_SUCCESS;
}

// The model has one layer of network, which joins all ranks of a group.
static HcclResult ListLayers(const char*, uint32_t** layers, uint32_t* count) {
    static uint32_t layer = 0;
    return *layers = &layer, *count = 1, HCCL_SUCCESS;
}

static HcclResult CountRanksInLayer(const char* group, uint32_t, uint32_t* ranks) { return CountRanks(group, ranks); }
static HcclResult NameTopology(const char*, uint32_t, uint32_t* kind) { return *kind = COMM_TOPO_1DMESH, HCCL_SUCCESS; }
static HcclResult NameFirstTopology(const char* group, uint32_t* kind) { return NameTopology(group, 0, kind); }

static HcclResult MeasureWindow(const char*, uint64_t* bytes) {
    return *bytes = Fact("hccl_sched", "window_bytes"), HCCL_SUCCESS;
}

}  // namespace tiler
}  // namespace hccl_sched

ge::HcomTopoInfo& ge::HcomTopoInfo::Instance() {
    static HcomTopoInfo topology;
    return topology;
}

ge::Status ge::HcomTopoInfo::GetGroupRankSize(const char* group, int64_t& ranks) {
    uint32_t count;
    HcomGetRankSize(group, &count);
    return ranks = count, SUCCESS;
}

ge::Status ge::HcomTopoInfo::GetGroupLocalWindowSize(const char* group, uint64_t& bytes) {
    return hccl_sched::tiler::MeasureWindow(group, &bytes);
}

// Older copies of the struct end after the first level.
bool ge::HcomTopoInfo::TryGetGroupTopoInfo(const char* group, TopoInfo& info) {
    constexpr uint32_t kMesh = 1;
    GetGroupRankSize(group, info.rank_size);
    info.notify_handle = nullptr;
    info.topo_level_descs[0] = {kMesh, uint32_t(info.rank_size)};
    return true;
}

extern "C" {

HcclResult HcomGetCommHandleByGroup(const char* group, HcclComm* communicator) {
    return hccl_sched::tiler::FindGroup(group, communicator);
}

HcclResult HcomGetRankSize(const char* group, uint32_t* ranks) { return hccl_sched::tiler::CountRanks(group, ranks); }

HcclResult HcclGetRankSize(HcclComm communicator, uint32_t* ranks) {
    return HcomGetRankSize(static_cast<const char*>(communicator), ranks);
}

// The buffer holds the In window and the Out window.
HcclResult HcclGetHcclBuffer(HcclComm, void** address, uint64_t* bytes) {
    return *address = nullptr, *bytes = 2 * Fact("hccl_sched", "window_bytes"), HCCL_SUCCESS;
}

// Whichever library the host code opens, it gets the functions above, under the names that each release has for them.
void* __wrap_dlopen(const char*, int) { return &Facts(); }
int __wrap_dlclose(void*) { return 0; }

void* __wrap_dlsym(void*, const char* name) {
    using namespace hccl_sched::tiler;
    const std::pair<std::string, void*> functions[] = {
        {"HcomGetCommHandleByGroup HcclCommGetHandleWithName", (void*)FindGroup},
        {"HcclGetRankSize HcomGetRankSize HcomGetRankSizeEx", (void*)CountRanks},
        {"CommGetNetLayers HcclGetNetLayers HcclRankGraphGetLayers", (void*)ListLayers},
        {"CommGetInstSizeByNetLayer HcclGetInstSizeByNetLayer HcclRankGraphGetRankSizeByLayer", (void*)CountRanksInLayer},
        {"CommGetInstTopoTypeByNetLayer HcclGetInstTopoTypeByNetLayer HcclRankGraphGetTopoTypeByLayer", (void*)NameTopology},
        {"HcomGetL0TopoTypeEx", (void*)NameFirstTopology},
        {"CommGetCCLBufSizeCfg", (void*)MeasureWindow},
        {"HcclGetHcclBuffer", (void*)HcclGetHcclBuffer},
    };
    for (const auto& [names, function] : functions) {
        if ((' ' + names + ' ').find(' ' + std::string(name) + ' ') != std::string::npos) return function;
    }
    return nullptr;
}

}  // extern "C"
