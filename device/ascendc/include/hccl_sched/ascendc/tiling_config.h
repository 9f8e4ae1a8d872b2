// Mc2CcTilingConfig, with which host code fills tilings. The core's builder does the work.
#pragma once

#include "hccl_sched/ascendc/tiling.h"

namespace hccl_sched {
namespace abi {

// Borrows a C string or a std::string, so that no check pays for compiling <string>.
struct Text {
    Text(const char* text) : start(text), bytes(::strlen(text)) {}
    template <class String, class = decltype(static_cast<const String*>(nullptr)->size())>
    Text(const String& text) : start(text.data()), bytes(text.size()) {}

    const char* start;
    size_t bytes;
};

// A number, or any enumerator: the vendor's examples pass HcclCMDType where the parameter is an integer.
struct Number {
    template <class T, class = decltype(static_cast<uint32_t>(T()))>
    Number(T number) : value(static_cast<uint32_t>(number)) {}

    uint32_t value;
};

}  // namespace abi
}  // namespace hccl_sched

namespace AscendC {

// Every method returns 0, or 1 if it refuses.
class Mc2CcTilingConfig {
    using Text = hccl_sched::abi::Text;
    using Number = hccl_sched::abi::Number;
    using Word = hccl_sched::abi::Word;
    using Call = hccl_sched::abi::ConfigCall;

  public:
    Mc2CcTilingConfig(Text groupName, Number opType, Text algConfig, Number reduceType = 0, uint8_t dstDataType = 0,
                      uint8_t srcDataType = 0, uint8_t commEngine = 0) {
        hccl_sched_call(hccl_sched::abi::kTilingConfig, Call::kNewConfig, Word(state_), Word(groupName.start),
                        groupName.bytes, opType.value, Word(algConfig.start), algConfig.bytes, reduceType.value,
                        dstDataType, srcDataType, commEngine);
    }

    uint32_t SetOpType(Number opType) { return Do(Call::kSetOpType, opType.value); }
    uint32_t SetGroupName(Text name) { return Do(Call::kSetGroupName, Word(name.start), name.bytes); }
    uint32_t SetAlgConfig(Text config) { return Do(Call::kSetAlgConfig, Word(config.start), config.bytes); }
    uint32_t SetReduceType(Number reduceType, uint8_t dstDataType = 0, uint8_t srcDataType = 0) {
        return Do(Call::kSetReduceType, reduceType.value, dstDataType, srcDataType);
    }
    uint32_t SetStepSize(uint8_t stepSize) { return Do(Call::kSetStepSize, stepSize); }
    uint32_t SetSkipLocalRankCopy(uint8_t skip) { return Do(Call::kSetSkipLocalRankCopy, skip); }
    uint32_t SetSkipBufferWindowCopy(uint8_t skip) { return Do(Call::kSetSkipBufferWindowCopy, skip); }
    uint32_t SetDebugMode(uint8_t mode) { return Do(Call::kSetDebugMode, mode); }
    uint32_t SetQueueNum(uint16_t queues) { return Do(Call::kSetQueueNum, queues); }
    uint32_t SetCommBlockNum(uint16_t blocks) { return Do(Call::kSetCommBlockNum, blocks); }
    uint32_t SetCommEngine(uint8_t engine) { return Do(Call::kSetCommEngine, engine); }

    uint32_t GetTiling(Mc2InitTiling& tiling) {
        const uint32_t result = Do(Call::kWriteInit, Word(&tiling));
        if (result == 0) init_ = &tiling;
        return result;
    }
    uint32_t GetTiling(Mc2CcTiling& tiling) { return Do(Call::kWriteCc, Word(init_), Word(&tiling)); }

  private:
    uint32_t Do(Call call, Word a, Word b = 0, Word c = 0) {
        return hccl_sched_call(hccl_sched::abi::kTilingConfig, call, Word(state_), a, b, c);
    }

    uint64_t state_[48];
    Mc2InitTiling* init_ = nullptr;
};

}  // namespace AscendC
