/* A float16 value for host code, for the model of hccl-sched. C++ only. */
#ifndef HCCL_SCHED_ACLNN_OPDEV_FP16_T_H
#define HCCL_SCHED_ACLNN_OPDEV_FP16_T_H

#include "acl/acl_base.h"

namespace op {

struct fp16_t {
    uint16_t val = 0;

    fp16_t() = default;
    /* A uint16_t is taken as the bits, and any other number as the value. */
    fp16_t(uint16_t bits) : val(bits) {}
    template <class Number>
    fp16_t(Number value) : val(aclFloatToFloat16(static_cast<float>(value))) {}

    operator float() const { return aclFloat16ToFloat(val); }
};

}  // namespace op

#endif
