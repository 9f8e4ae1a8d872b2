// The graph engine's basic types, in namespace `ge`.
#pragma once

// The vendor's headers bring these in, and operators rely on that.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

using std::string;
using std::vector;

// clang-format off
// Name, code and bits.
#define HCCL_SCHED_DATA_TYPES(X)                                                                                     \
    X(DT_FLOAT, 0, 32) X(DT_FLOAT16, 1, 16) X(DT_INT8, 2, 8) X(DT_INT32, 3, 32) X(DT_UINT8, 4, 8) X(DT_INT16, 6, 16) \
    X(DT_UINT16, 7, 16) X(DT_UINT32, 8, 32) X(DT_INT64, 9, 64) X(DT_UINT64, 10, 64) X(DT_DOUBLE, 11, 64)             \
    X(DT_BOOL, 12, 8) X(DT_STRING, 13, 0) X(DT_DUAL_SUB_INT8, 14, 8) X(DT_DUAL_SUB_UINT8, 15, 8)                     \
    X(DT_COMPLEX64, 16, 64) X(DT_COMPLEX128, 17, 128) X(DT_QINT8, 18, 8) X(DT_QINT16, 19, 16) X(DT_QINT32, 20, 32)   \
    X(DT_QUINT8, 21, 8) X(DT_QUINT16, 22, 16) X(DT_RESOURCE, 23, 64) X(DT_STRING_REF, 24, 0) X(DT_DUAL, 25, 40)      \
    X(DT_VARIANT, 26, 64) X(DT_BF16, 27, 16) X(DT_UNDEFINED, 28, 0) X(DT_INT4, 29, 4) X(DT_UINT1, 30, 1)             \
    X(DT_INT2, 31, 2) X(DT_UINT2, 32, 2) X(DT_COMPLEX32, 33, 32) X(DT_HIFLOAT8, 34, 8) X(DT_FLOAT8_E5M2, 35, 8)      \
    X(DT_FLOAT8_E4M3FN, 36, 8) X(DT_FLOAT8_E8M0, 37, 8) X(DT_FLOAT6_E3M2, 38, 6) X(DT_FLOAT6_E2M3, 39, 6)            \
    X(DT_FLOAT4_E2M1, 40, 4) X(DT_FLOAT4_E1M2, 41, 4) X(DT_MAX, 42, 0)

#define HCCL_SCHED_FORMATS(X)                                                                                        \
    X(FORMAT_NCHW, 0) X(FORMAT_NHWC, 1) X(FORMAT_ND, 2) X(FORMAT_NC1HWC0, 3) X(FORMAT_FRACTAL_Z, 4)                  \
    X(FORMAT_NC1HWC0_C04, 12) X(FORMAT_FRACTAL_Z_C04, 13) X(FORMAT_CHWN, 14) X(FORMAT_HWCN, 16) X(FORMAT_NDHWC, 27)  \
    X(FORMAT_FRACTAL_ZZ, 28) X(FORMAT_FRACTAL_NZ, 29) X(FORMAT_NCDHW, 30) X(FORMAT_DHWCN, 31) X(FORMAT_NDC1HWC0, 32) \
    X(FORMAT_FRACTAL_Z_3D, 33) X(FORMAT_NC, 35) X(FORMAT_RESERVED, 40) X(FORMAT_ALL, 41) X(FORMAT_NULL, 42)          \
    X(FORMAT_NCL, 47) X(FORMAT_FRACTAL_NZ_C0_16, 50) X(FORMAT_FRACTAL_NZ_C0_32, 51) X(FORMAT_FRACTAL_NZ_C0_2, 52)    \
    X(FORMAT_FRACTAL_NZ_C0_4, 53) X(FORMAT_FRACTAL_NZ_C0_8, 54) X(FORMAT_MAX, 255)
// clang-format on

#define FMK_FUNC_HOST_VISIBILITY

namespace ge {

using char_t = char;
using float32_t = float;
using float64_t = double;
using graphStatus = uint32_t;
using Status = uint32_t;

constexpr graphStatus GRAPH_SUCCESS = 0, GRAPH_FAILED = 0xffffffff, GRAPH_NOT_CHANGED = 1343242304;
constexpr graphStatus GRAPH_PARAM_INVALID = 50331649;
constexpr Status SUCCESS = 0, FAILED = 0xffffffff, PARAM_INVALID = 1343225857;
constexpr int64_t UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;
constexpr int32_t kDataTypeSizeBitOffset = 1000;

#define HCCL_SCHED_ENUMERATOR(name, code, ...) name = code,
enum DataType { HCCL_SCHED_DATA_TYPES(HCCL_SCHED_ENUMERATOR) };
enum Format { HCCL_SCHED_FORMATS(HCCL_SCHED_ENUMERATOR) };

// In bytes. A type of less than a byte gives 1000 plus its bits, and one without a size -1.
int GetSizeByDataType(DataType type);
int64_t GetSizeInBytes(int64_t elements, DataType type);

inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xff; }
inline int32_t GetSubFormat(int32_t format) { return format >> 8 & 0xffff; }
inline bool HasSubFormat(int32_t format) { return GetSubFormat(format) != 0; }

class AscendString {
  public:
    AscendString(const char* text = "") : text_(text ? text : "") {}
    const char* GetString() const { return text_.c_str(); }
    size_t GetLength() const { return text_.size(); }
    bool operator==(const AscendString& other) const { return text_ == other.text_; }
    bool operator!=(const AscendString& other) const { return text_ != other.text_; }
    bool operator<(const AscendString& other) const { return text_ < other.text_; }

  private:
    std::string text_;
};

struct TypeUtils {
    static std::string DataTypeToSerialString(DataType type);
    static std::string FormatToSerialString(Format format);
    static AscendString DataTypeToAscendString(DataType type) { return DataTypeToSerialString(type).c_str(); }
    static AscendString FormatToAscendString(Format format) { return FormatToSerialString(format).c_str(); }
    static bool GetDataTypeLength(DataType type, uint32_t& bytes) {
        bytes = GetSizeByDataType(type);
        return GetSizeByDataType(type) > 0;
    }
};

class Shape {
  public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t>& dims) : dims_(dims) {}
    size_t GetDimNum() const { return dims_.size(); }
    int64_t GetDim(size_t index) const { return index < dims_.size() ? dims_[index] : 0; }
    std::vector<int64_t> GetDims() const { return dims_; }
    graphStatus SetDim(size_t index, int64_t dim) {
        return index < dims_.size() ? (dims_[index] = dim, GRAPH_SUCCESS) : GRAPH_FAILED;
    }
    int64_t GetShapeSize() const {
        int64_t size = !dims_.empty();
        for (int64_t dim : dims_) size *= dim;
        return size;
    }

  private:
    std::vector<int64_t> dims_;
};

}  // namespace ge
