// The tensors and attributes that a host function gives an operator. host/cxx/src/run/operator.rs reads these structs.
#pragma once

#include <initializer_list>

#include "kernel_operator.h"
// Second, so that the tilings have been declared with the kernel's macros out of the way.
#include "hccl_sched/ascendc/tiling_config.h"

namespace hccl_sched {
namespace abi {

// A copy of a container or of a braced list. The types of integers in such a list may differ.
template <class T>
struct List {
    struct Integer {
        template <class U, class = std::enable_if_t<std::is_integral<U>::value || std::is_enum<U>::value>>
        Integer(U number) : value(static_cast<T>(number)) {}
        operator T() const { return value; }
        T value;
    };
    using Item = std::conditional_t<std::is_integral<T>::value, Integer, T>;

    List() = default;
    List(std::initializer_list<Item> items) { Take(items.begin(), items.size()); }
    template <class Container, class = std::enable_if_t<
                                   std::is_convertible<decltype(*std::declval<const Container&>().begin()), Item>::value>>
    List(const Container& items) {
        Take(items.begin(), items.size());
    }
    List(const List& other) { Take(other.start, other.count); }
    List& operator=(const List& other) {
        if (this != &other) Take(other.start, other.count);
        return *this;
    }
    ~List() { delete[] start; }

    size_t size() const { return count; }
    const T* begin() const { return start; }
    const T* end() const { return start + count; }

    template <class Iterator>
    void Take(Iterator from, size_t items) {
        delete[] start;
        start = items == 0 ? nullptr : new T[items];
        for (count = 0; count < items; ++from) start[count++] = *from;
    }

    T* start = nullptr;
    size_t count = 0;
};

}  // namespace abi

// Device memory with a type and a shape. Copies share the memory. One that is made by default counts as left out.
class Tensor {
  public:
    template <class T>
    T* Data() const {
        return reinterpret_cast<T*>(address_);
    }
    operator GM_ADDR() const { return address_; }

    // The elements that it holds.
    uint64_t Count() const {
        uint64_t count = address_ != nullptr;
        for (int64_t dim : storageShape_) count *= dim;
        return count;
    }

  private:
    friend class Rank;

    GM_ADDR address_ = nullptr;
    uint32_t type_ = DT_UNDEFINED, format_ = FORMAT_ND;
    abi::List<int64_t> shape_, storageShape_;
};

// An input or an output by its name: one tensor, or a list of them.
class Argument {
  public:
    Argument() = default;
    Argument(abi::Text name, const Tensor& tensor) : Argument(name, {tensor}) {}
    Argument(abi::Text name, std::initializer_list<Tensor> tensors) : Argument(name, abi::List<Tensor>(tensors)) {}
    Argument(abi::Text name, const abi::List<Tensor>& tensors) : tensors_(tensors) { name_.Take(name.start, name.bytes); }

  private:
    abi::List<char> name_;
    abi::List<Tensor> tensors_;
};

// An attribute by its name: an integer, a bool, a float, a string, or a list of numbers.
class Attribute {
  public:
    Attribute() = default;
    template <class T>
    Attribute(abi::Text name, const T& value) {
        name_.Take(name.start, name.bytes);
        if constexpr (std::is_integral<T>::value || std::is_enum<T>::value) {
            kind_ = std::is_same<T, bool>::value ? kBool : kInteger, integers_ = {value};
        } else if constexpr (std::is_floating_point<T>::value) {
            kind_ = kFloat, floats_.Take(&value, 1);
        } else {
            Hold(value);
        }
    }
    Attribute(abi::Text name, std::initializer_list<abi::List<int64_t>::Integer> values)
        : Attribute(name, abi::List<int64_t>(values)) {}

  private:
    void Hold(const char* text) { kind_ = kString, text_.Take(text, ::strlen(text)); }
    template <class Container, class Item = std::decay_t<decltype(*std::declval<const Container&>().begin())>>
    void Hold(const Container& items) {
        if constexpr (std::is_same<Item, char>::value) {
            kind_ = kString, text_ = items;
        } else if constexpr (std::is_floating_point<Item>::value) {
            kind_ = kFloats, floats_ = items;
        } else {
            kind_ = kIntegers, integers_ = items;
        }
    }

    abi::List<char> name_;
    enum : uint64_t { kInteger, kBool, kFloat, kString, kIntegers, kFloats } kind_ = kInteger;
    abi::List<char> text_;
    abi::List<int64_t> integers_;
    abi::List<double> floats_;
};

// What a tiling function would decide, such as the results of a real run.
struct ReadyTiling {
    // `workspaceBytes` includes the system's 16 MiB, as a tiling function's figure does.
    ReadyTiling(const void* data, uint64_t bytes, uint64_t key, uint64_t blocks, uint64_t workspaceBytes)
        : data(data), bytes(bytes), key(key), blocks(blocks), workspaceBytes(workspaceBytes) {}

    const void* data;
    uint64_t bytes, key, blocks, workspaceBytes;
};

}  // namespace hccl_sched
