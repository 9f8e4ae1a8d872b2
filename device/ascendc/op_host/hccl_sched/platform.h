// The chip, as host code asks about it.
#pragma once

#include <mutex>

#include "hccl_sched/graph.h"

enum class NpuArch : uint32_t {
    DAV_1001 = 1001,
    DAV_2002 = 2002,
    DAV_2102 = 2102,
    DAV_2201 = 2201,
    DAV_3002 = 3002,
    DAV_3003 = 3003,
    DAV_3004 = 3004,
    DAV_3102 = 3102,
    DAV_3113 = 3113,
    DAV_3510 = 3510,
    DAV_5102 = 5102,
    DAV_RESV = 0xffff,
};

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };

class PlatFormInfos {
  public:
    // The one that the check runs on.
    static PlatFormInfos& Chip();

    bool GetPlatformRes(const std::string& label, const std::string& key, std::string& value);
    bool GetPlatformRes(const std::string& label, std::map<std::string, std::string>& values);
    template <class... Arguments>
    bool GetPlatformResWithLock(Arguments&&... arguments) {
        return GetPlatformRes(arguments...);
    }
    void GetLocalMemSize(LocalMemType type, uint64_t& bytes);
    uint32_t GetCoreNum() { return GetCoreNumByType("VectorCore"); }
    uint32_t GetCoreNumByType(const std::string& type) {
        return Number("SoCInfo", type == "VectorCore" ? "vector_core_cnt" : "cube_core_cnt");
    }
    std::map<std::string, std::vector<std::string>> GetAICoreIntrinsicDtype();

    uint64_t Number(const std::string& label, const std::string& key);
};

struct PlatformInfo {
    struct {
        std::string soc_version, short_soc_version;
    } str_info;
    struct {
        uint32_t ai_core_cnt, vector_core_cnt;
    } soc_info;
};

struct OptionalInfo {
    std::string soc_version;
};

struct PlatformInfoManager {
    static PlatformInfoManager& Instance();
    uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& info, OptionalInfo& optional);
};

}  // namespace fe

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };

enum class SocVersion {
    ASCEND910,
    ASCEND910B,
    ASCEND310P,
    ASCEND310B,
    ASCEND950,
    ASCEND910_55,
    ASCEND910_95 = ASCEND950,
    ASCEND310 = 8,
    ASCEND910_93 = 11,
    KIRINX90 = 19,
    KIRIN9030,
    ASCEND350 = 22,
    RESERVED_VERSION = 99999,
};

class PlatformAscendC {
  public:
    explicit PlatformAscendC(fe::PlatFormInfos*) {}

    uint32_t GetCoreNum() const { return Chip().GetCoreNum(); }
    uint32_t GetCoreNumAic() const { return Chip().GetCoreNumByType("AiCore"); }
    uint32_t GetCoreNumAiv() const { return Chip().GetCoreNumByType("VectorCore"); }
    uint32_t GetCoreNumVector() const { return 0; }
    uint32_t GetVecRegLen() const { return Chip().Number("AICoreSpec", "vector_reg_width"); }
    NpuArch GetCurNpuArch() const { return NpuArch(Chip().Number("version", "NpuArch")); }
    // A3 answers as A2 does. Only `Short_SoC_version` tells them apart.
    SocVersion GetSocVersion() const {
        return GetCurNpuArch() == NpuArch::DAV_2201 ? SocVersion::ASCEND910B : SocVersion::ASCEND950;
    }

    uint32_t GetLibApiWorkSpaceSize() const { return Chip().Number("hccl_sched", "system_workspace"); }
    uint32_t GetResCubeGroupWorkSpaceSize() const { return 1 << 20; }
    uint32_t GetResGroupBarrierWorkSpaceSize() const { return 1 << 20; }

    void GetCoreMemSize(CoreMemType type, uint64_t& bytes) const;
    void ReserveLocalMemory(ReservedSize size) { reserved_ = 8192 << int(size); }

    // The blocks that `slices` pieces of work need, where each vector core takes one.
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t aics, uint32_t aivs) const {
        const uint32_t each = aics == 0 || aics > aivs ? 1 : aivs / aics;
        return (slices + each - 1) / each;
    }
    uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t aics, uint32_t aivs) const {
        return CalcTschBlockDim(slices, aics, aivs);
    }

  private:
    static fe::PlatFormInfos& Chip() { return fe::PlatFormInfos::Chip(); }

    uint32_t reserved_ = 0;
};

struct PlatformAscendCManager {
    static PlatformAscendC* GetInstance(const char* chip = nullptr);
};

}  // namespace platform_ascendc
