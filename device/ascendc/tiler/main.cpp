// The program that an operator's host code is linked into. It answers one question of the check, and ends.
#include "blocking.h"
#include "communicators.h"
#include "definitions.h"
#include "endings.h"
#include "library.h"

namespace hccl_sched {
namespace tiler {

constexpr size_t kTilingCapacity = 1 << 20;

static void ReceiveShape(gert::Shape& shape) {
    for (uint64_t dims = ReceiveWord(); dims > 0; dims--) shape.AppendDim(ReceiveWord());
}

static void ReceiveSide(gert::Side& side) {
    for (uint64_t anchors = ReceiveWord(); anchors > 0; anchors--) {
        const uint64_t count = ReceiveWord();
        side.anchors.push_back({side.tensors.size(), count});
        if (count == 0) side.tensors.push_back(nullptr);
        for (uint64_t member = 0; member < count; member++) {
            auto* tensor = new gert::Tensor;
            tensor->type_ = ge::DataType(ReceiveWord());
            tensor->format_.storage_ = ge::Format(ReceiveWord());
            ReceiveShape(tensor->shape_.MutableOriginShape());
            ReceiveShape(tensor->shape_.MutableStorageShape());
            tensor->values_ = ReceiveText();
            side.tensors.push_back(tensor);
        }
    }
}

// Each is its bytes, after the size of an element if it is a list.
static void ReceiveAttributes(gert::RuntimeAttrs& attributes) {
    for (uint64_t count = ReceiveWord(); count > 0; count--) {
        const uint64_t elementBytes = ReceiveWord();
        const auto* bytes = new std::string(ReceiveText());
        const void* value = bytes->c_str();
        if (elementBytes != 0) value = new gert::ContinuousVector{bytes->size() / elementBytes, value};
        attributes.values_.push_back(value);
    }
}

static std::string Tile(const ops::OpDef& definition) {
    gert::ComputeNodeInfo node;
    node.type_ = definition.type_;
    ReceiveSide(node.inputs_);
    ReceiveSide(node.outputs_);
    ReceiveAttributes(node.attributes_);

    const auto& functions = gert::OpImplRegisterV2::Of(definition.type_.c_str());
    gert::TilingParseContext parsing;
    gert::TilingContext context;
    parsing.node_ = context.node_ = &node;
    context.compileInfo_ = parsing.compileInfo_ = functions.compileInfo_;
    context.tiling_ = {static_cast<char*>(calloc(1, kTilingCapacity)), kTilingCapacity, 0};
    const gert::TilingFunction tile = functions.tiling_ ? functions.tiling_ : definition.core_.tiling_;
    const bool accepted =
        (!functions.parse_ || functions.parse_(&parsing) == ge::GRAPH_SUCCESS) && tile(&context) == ge::GRAPH_SUCCESS;
    while (!Bindings().empty()) Unbind(Bindings().begin()->first);
    if (!accepted) return "null";
    return Object({{"bytes", Bytes(context.tiling_.data_, std::min(context.tiling_.bytes_, kTilingCapacity))},
                   {"key", std::to_string(context.key_)},
                   {"blocks", std::to_string(context.blocks_)},
                   {"schedule_mode", std::to_string(context.scheduleMode_)},
                   {"has_own_blocking", hasOwnBlocking ? "true" : "false"},
                   {"workspace_bytes", std::to_string(context.workspaces_[0])}});
}

// The operator's constructors may already ask about the chip.
__attribute__((constructor(102))) static void ReceiveFacts() {
    for (uint64_t count = ReceiveWord(); count > 0; count--) {
        const std::string label = ReceiveText(), key = ReceiveText();
        Facts()[label][key] = ReceiveText();
    }
}

}  // namespace tiler
}  // namespace hccl_sched

int main() {
    using namespace hccl_sched::tiler;
    enum { kDescribe, kTile };
    isConstructed = true;
    const ops::OpDef* definition = Registered<ops::OpDef*>()[ReceiveText()];
    if (definition == nullptr) {
        Tell("undefined", "null");
    } else if (ReceiveWord() == kTile) {
        Tell("tiled", Tile(*definition));
    } else {
        std::vector<std::string> chips(ReceiveWord());
        for (std::string& chip : chips) chip = ReceiveText();
        Tell("described", Describe(*definition, chips));
    }
    _exit(0);
}
