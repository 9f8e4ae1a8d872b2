// The socket to the check. host/cxx/src/operator/process.rs is the other end.
//
// This side sends lines of JSON. It receives words of 64 bits, and strings that start with their length.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "hccl_sched/abi.h"

namespace hccl_sched {
namespace tiler {

// A copy of standard input, out of the operator's way.
static int channel;

static void Send(const char* text, size_t bytes) {
    for (ssize_t sent = 0; bytes > 0; text += sent, bytes -= sent) {
        if ((sent = write(channel, text, bytes)) < 0) _exit(1);
    }
}

static void Receive(void* to, size_t bytes) {
    for (ssize_t got = 0; bytes > 0; to = static_cast<char*>(to) + got, bytes -= got) {
        if ((got = read(channel, to, bytes)) <= 0) _exit(1);
    }
}

static uint64_t ReceiveWord() {
    uint64_t word;
    Receive(&word, sizeof word);
    return word;
}

static std::string ReceiveText() {
    std::string text(ReceiveWord(), 0);
    Receive(text.data(), text.size());
    return text;
}

static std::string Quoted(const std::string& text) {
    std::string json = "\"";
    for (const unsigned char byte : text) {
        char escaped[8] = {char(byte)};
        if (byte < ' ' || byte == '"' || byte == '\\') snprintf(escaped, sizeof escaped, "\\u%04x", byte);
        json += escaped;
    }
    return json + '"';
}

template <class Items, class Spell>
static std::string Array(const Items& items, Spell spell) {
    std::string json;
    for (const auto& item : items) json += (json.empty() ? "" : ",") + spell(item);
    return '[' + json + ']';
}

template <class Items>
static std::string Numbers(const Items& items) {
    return Array(items, [](auto number) { return std::to_string(+number); });
}

static std::string Object(std::initializer_list<std::pair<const char*, std::string>> members) {
    std::string json = Array(members, [](const auto& member) { return Quoted(member.first) + ':' + member.second; });
    return '{' + json.substr(1, json.size() - 2) + '}';
}

static std::string Bytes(const void* start, size_t count) {
    return Numbers(std::basic_string_view<unsigned char>(static_cast<const unsigned char*>(start), count));
}

static std::string Flag(bool flag) { return flag ? "true" : "false"; }

static void Tell(const char* kind, const std::string& json) {
    const std::string line = Object({{kind, json}}) + '\n';
    Send(line.data(), line.size());
}

}  // namespace tiler
}  // namespace hccl_sched

// `Mc2CcTilingConfig` is served by the check, which reads and writes this process's memory until it has the result.
extern "C" uint64_t hccl_sched_call(hccl_sched::abi::Service, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e,
                                    uint64_t f, uint64_t g, uint64_t h, uint64_t i, uint64_t j, uint64_t k,
                                    uint64_t l) noexcept {
    using namespace hccl_sched::tiler;
    enum { kReturn, kRead, kWrite };
    Tell("config", Numbers(std::initializer_list<uint64_t>{a, b, c, d, e, f, g, h, i, j, k, l}));
    for (;;) {
        const uint64_t order = ReceiveWord(), word = ReceiveWord();
        if (order == kReturn) return word;
        if (order == kRead) {
            Tell("memory", Bytes(reinterpret_cast<void*>(word), ReceiveWord()));
        } else {
            const std::string bytes = ReceiveText();
            bytes.copy(reinterpret_cast<char*>(word), bytes.size());
        }
    }
}
