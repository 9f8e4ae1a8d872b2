// Tiling classes made with macros. Each is laid out as the struct that the kernel gets, and can write down that
// struct's text.
#pragma once

#include "hccl_sched/registry.h"

namespace hccl_sched {
namespace tiler {

// While a class is described, its constructor reports each field here. At other times these do nothing.
void BeginStruct(const char* name);
void AddField(const char* type, const char* name, size_t count);
void AddNested(const char* name);
void EndStruct();

// `construct` makes and drops an object of the class that is registered as `name`.
bool AddClass(const char* name, void (*construct)());

// After `SetDataPtr`, an object's bytes belong at `place`. They go there when it ends, or else when the tiling does.
void Bind(const void* object, size_t bytes, void* place);
void Unbind(const void* object);

// The kernel does not know the host's aliases and enumerations, so a field's type goes by its size.
template <class T>
constexpr const char* Spelling() {
    constexpr const char* kIntegers[2][4] = {{"uint8_t", "uint16_t", "uint32_t", "uint64_t"},
                                             {"int8_t", "int16_t", "int32_t", "int64_t"}};
    if (std::is_same<T, bool>::value) return "bool";
    if (std::is_floating_point<T>::value) return sizeof(T) == 4 ? "float" : "double";
    return kIntegers[std::is_signed<T>::value][(sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4)];
}

// A base of its own for each class, so that it takes no room even before a nested one.
template <class Class>
struct TilingClass {
    explicit TilingClass(const char* name) { BeginStruct(name); }
    ~TilingClass() { Unbind(this); }

    size_t GetDataSize() const { return sizeof(Class); }
    void SetDataPtr(void* place) { Bind(this, sizeof(Class), place); }
    void SaveToBuffer(void* buffer, size_t capacity) const {
        if (sizeof(Class) <= capacity) memcpy(buffer, static_cast<const Class*>(this), sizeof(Class));
    }
};

}  // namespace tiler
}  // namespace hccl_sched

#define BEGIN_TILING_DATA_DEF(Class)                                      \
    class alignas(8) Class : public ::hccl_sched::tiler::TilingClass<Class> { \
      public:                                                             \
        Class() : TilingClass(#Class) { ::hccl_sched::tiler::EndStruct(); } \
        explicit Class(void* place) : Class() { SetDataPtr(place); }
#define END_TILING_DATA_DEF \
    }                       \
    ;

#define TILING_DATA_FIELD_DEF(Type, name)                                                                  \
    Type name##_ = (::hccl_sched::tiler::AddField(::hccl_sched::tiler::Spelling<Type>(), #name, 0), Type()); \
    void set_##name(Type hccl_sched_value) { name##_ = hccl_sched_value; }                                 \
    Type get_##name() const { return name##_; }

#define TILING_DATA_FIELD_DEF_ARR(Type, count, name)                                                        \
    std::array<Type, count> name##_ = (::hccl_sched::tiler::AddField(::hccl_sched::tiler::Spelling<Type>(), #name, count), \
                                       std::array<Type, count>());                                          \
    void set_##name(const Type* hccl_sched_values) { memmove(name##_.data(), hccl_sched_values, sizeof name##_); } \
    Type* get_##name() { return name##_.data(); }

#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) Type name = (::hccl_sched::tiler::AddNested(#name), Type());

#define REGISTER_TILING_DATA_CLASS(name, Class) \
    HCCL_SCHED_REGISTER ::hccl_sched::tiler::AddClass(#name, [] { Class(); });
