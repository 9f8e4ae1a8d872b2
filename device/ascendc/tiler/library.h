// The functions that the host-side headers only declare.
#pragma once

#include <cstdarg>

#include "hccl_sched/communicators.h"
#include "hccl_sched/log.h"
#include "hccl_sched/runtime.h"
#include "hccl_sched/template_keys.h"
#include "hccl_sched/tiling_api.h"
#include "hccl_sched/versions.h"

namespace hccl_sched {
namespace tiler {

// The chip's figures, by label and key. The label `hccl_sched` has ours, and `groups` the ranks of each communicator.
static std::map<std::string, std::map<std::string, std::string>>& Facts() {
    static auto* facts = new std::map<std::string, std::map<std::string, std::string>>;
    return *facts;
}

static uint64_t Fact(const char* label, const char* key) { return fe::PlatFormInfos::Chip().Number(label, key); }

static void LogLine(const char* format, va_list values) {
    vprintf(format, values);
    putchar('\n');
}

void LogError(const char* file, int line, const char* format, ...) {
    printf("%s:%d: ", file, line);
    va_list values;
    va_start(values, format);
    LogLine(format, values);
    va_end(values);
}

void LogInvalid(const char* file, int line, const char* text, const std::vector<Blank>& blanks) {
    std::string message;
    for (auto blank = blanks.begin(); *text != 0; text++) {
        message += *text == '%' && blank != blanks.end() ? blank++->text : std::string(1, *text);
    }
    LogError(file, line, "%s", message.c_str());
}

uint64_t PackKey(const std::vector<KeyField>& fields, const std::vector<uint64_t>& values) {
    uint64_t key = 0, shift = 0;
    for (size_t at = 0; at < fields.size() && at < values.size(); shift += fields[at++].bits) {
        const std::vector<uint64_t>& declared = fields[at].declared;
        uint64_t code = values[at];
        if (!declared.empty()) {
            const size_t ranges = declared[0] == ASCENDC_TPL_UI_LIST ? 0 : declared.at(1);
            std::vector<uint64_t> all;
            for (size_t range = 1; range <= ranges; range++) {
                for (uint64_t one = declared.at(2 * range); one <= declared.at(2 * range + 1); one++) all.push_back(one);
            }
            all.insert(all.end(), declared.begin() + (declared[0] == ASCENDC_TPL_UI_LIST ? 1 : 2 + 2 * ranges), declared.end());
            code = std::find(all.begin(), all.end(), code) - all.begin();
            if (code == all.size()) {
                printf("GET_TPL_TILING_KEY: %s has no value %" PRIu64 "\n", fields[at].name, values[at]);
                return UINT64_MAX;
            }
        }
        if (shift + fields[at].bits > 64) return UINT64_MAX;
        key |= code << shift;
    }
    return key;
}

}  // namespace tiler
}  // namespace hccl_sched

using hccl_sched::tiler::Fact;
using hccl_sched::tiler::Facts;

void DlogRecord(int32_t, int32_t level, const char* format, ...) {
    va_list values;
    va_start(values, format);
    if (level == DLOG_ERROR) hccl_sched::tiler::LogLine(format, values);
    va_end(values);
}

static int Bits(ge::DataType type) {
#define HCCL_SCHED_CASE(name, code, bits) if (type == code) return bits;
    HCCL_SCHED_DATA_TYPES(HCCL_SCHED_CASE)
#undef HCCL_SCHED_CASE
    return 0;
}

int ge::GetSizeByDataType(DataType type) {
    const int bits = Bits(type);
    return bits == 0 ? -1 : bits < 8 ? kDataTypeSizeBitOffset + bits : bits / 8;
}

int64_t ge::GetSizeInBytes(int64_t elements, DataType type) { return Bits(type) ? (elements * Bits(type) + 7) / 8 : -1; }

#define HCCL_SCHED_CASE(name, code, ...) if (value == code) return #name;
std::string ge::TypeUtils::DataTypeToSerialString(DataType value) {
    HCCL_SCHED_DATA_TYPES(HCCL_SCHED_CASE)
    return "UNDEFINED";
}

std::string ge::TypeUtils::FormatToSerialString(Format value) {
    const auto name = [value]() -> std::string {
        HCCL_SCHED_FORMATS(HCCL_SCHED_CASE)
        return "FORMAT_RESERVED";
    };
    return name().substr(strlen("FORMAT_"));
}
#undef HCCL_SCHED_CASE

std::string Ops::Base::ToString(const gert::Shape& shape) {
    std::string text;
    for (size_t at = 0; at < shape.GetDimNum(); at++) text += (at ? ", " : "") + std::to_string(shape[at]);
    return '[' + text + ']';
}

fe::PlatFormInfos& fe::PlatFormInfos::Chip() {
    static PlatFormInfos chip;
    return chip;
}

bool fe::PlatFormInfos::GetPlatformRes(const std::string& label, const std::string& key, std::string& value) {
    return Facts()[label].count(key) && (value = Facts()[label][key], true);
}

bool fe::PlatFormInfos::GetPlatformRes(const std::string& label, std::map<std::string, std::string>& values) {
    return !(values = Facts()[label]).empty();
}

uint64_t fe::PlatFormInfos::Number(const std::string& label, const std::string& key) {
    std::string value = "0";
    GetPlatformRes(label, key, value);
    return std::stoull(value);
}

void fe::PlatFormInfos::GetLocalMemSize(LocalMemType type, uint64_t& bytes) {
    const char* keys[] = {"l0_a_size", "l0_b_size",   "l0_c_size", "l1_size", "l2_size",
                          "ub_size",   "memory_size", "fb0_size",  "bt_size", ""};
    bytes = Number(type == LocalMemType::L2 || type == LocalMemType::HBM ? "SoCInfo" : "AICoreSpec", keys[int(type)]);
}

fe::PlatformInfoManager& fe::PlatformInfoManager::Instance() {
    static PlatformInfoManager manager;
    return manager;
}

uint32_t fe::PlatformInfoManager::GetPlatformInfoWithOutSocVersion(PlatformInfo& info, OptionalInfo& optional) {
    optional.soc_version = Facts()["version"]["SoC_version"];
    info.str_info = {optional.soc_version, Facts()["version"]["Short_SoC_version"]};
    info.soc_info = {uint32_t(Fact("SoCInfo", "ai_core_cnt")), uint32_t(Fact("SoCInfo", "vector_core_cnt"))};
    return 0;
}

void platform_ascendc::PlatformAscendC::GetCoreMemSize(CoreMemType type, uint64_t& bytes) const {
    Chip().GetLocalMemSize(fe::LocalMemType(type), bytes);
    // A2 and A3 keep this much of both for the messages between AIV and AIC.
    if (GetCurNpuArch() == NpuArch::DAV_2201 && (type == CoreMemType::UB || type == CoreMemType::L1)) bytes -= 256;
    if (type == CoreMemType::UB) bytes -= reserved_;
}

platform_ascendc::PlatformAscendC* platform_ascendc::PlatformAscendCManager::GetInstance(const char*) {
    static PlatformAscendC platform(nullptr);
    return &platform;
}

// Along rows, the library transposes bands of 16 rows twice. It adds halves as floats.
void AscendC::GetCumSumMaxMinTmpSize(const ge::Shape& shape, uint32_t elementBytes, bool isLastAxis, bool,
                                     uint32_t& most, uint32_t& least) {
    const uint32_t rows = shape.GetDim(0), columns = shape.GetDim(1), isHalf = elementBytes == 2;
    if (shape.GetDimNum() != 2 || (!isHalf && elementBytes != 4) || columns == 0 || columns * elementBytes % 32) return;
    const uint32_t band = 16 * columns * elementBytes * (2 + isHalf);
    least = isLastAxis ? band : isHalf * rows * columns * sizeof(float);
    most = isLastAxis ? (rows + 15) / 16 * band : least;
}

const char* aclrtGetSocName() { return hccl_sched::tiler::Facts()["version"]["SoC_version"].c_str(); }
aclError aclsysGetVersionNum(const char*, int32_t* version) { return *version = ASC_DEVKIT_VERSION_NUM, ACL_SUCCESS; }
