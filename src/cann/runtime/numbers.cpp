// The runtime's calls about element types.

#include "ascend/model/calls.hpp"
#include "cann/data_types.hpp"

size_t aclDataTypeSize(aclDataType dataType) { return axisfold::cann::bytes_of(dataType); }

float aclFloat16ToFloat(aclFloat16 value) { return axisfold::ascend::model::widen_half(value); }

aclFloat16 aclFloatToFloat16(float value) { return axisfold::ascend::model::round_to_half(value); }
