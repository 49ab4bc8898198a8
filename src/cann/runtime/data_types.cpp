#include "cann/runtime/data_types.hpp"

#include <bit>
#include <cstdint>

namespace axisfold::cann {
namespace {

struct DataType {
  aclDataType value;
  const char* name;
  std::size_t size;
};

constexpr DataType kDataTypes[] = {
    {ACL_DT_UNDEFINED, "ACL_DT_UNDEFINED", 0},
    {ACL_FLOAT, "ACL_FLOAT", 4},
    {ACL_FLOAT16, "ACL_FLOAT16", 2},
    {ACL_INT8, "ACL_INT8", 1},
    {ACL_INT32, "ACL_INT32", 4},
    {ACL_UINT8, "ACL_UINT8", 1},
    {ACL_INT16, "ACL_INT16", 2},
    {ACL_UINT16, "ACL_UINT16", 2},
    {ACL_UINT32, "ACL_UINT32", 4},
    {ACL_INT64, "ACL_INT64", 8},
    {ACL_UINT64, "ACL_UINT64", 8},
    {ACL_DOUBLE, "ACL_DOUBLE", 8},
    {ACL_BOOL, "ACL_BOOL", 1},
    {ACL_STRING, "ACL_STRING", 0},
    {ACL_COMPLEX64, "ACL_COMPLEX64", 8},
    {ACL_COMPLEX128, "ACL_COMPLEX128", 16},
    {ACL_BF16, "ACL_BF16", 2},
    {ACL_INT4, "ACL_INT4", 1},
    {ACL_UINT1, "ACL_UINT1", 1},
    {ACL_COMPLEX32, "ACL_COMPLEX32", 4},
    {ACL_HIFLOAT8, "ACL_HIFLOAT8", 1},
    {ACL_FLOAT8_E5M2, "ACL_FLOAT8_E5M2", 1},
    {ACL_FLOAT8_E4M3FN, "ACL_FLOAT8_E4M3FN", 1},
    {ACL_FLOAT8_E8M0, "ACL_FLOAT8_E8M0", 1},
    {ACL_FLOAT6_E3M2, "ACL_FLOAT6_E3M2", 1},
    {ACL_FLOAT6_E2M3, "ACL_FLOAT6_E2M3", 1},
    {ACL_FLOAT4_E2M1, "ACL_FLOAT4_E2M1", 1},
    {ACL_FLOAT4_E1M2, "ACL_FLOAT4_E1M2", 1},
};

const DataType* find(aclDataType value) {
  for (const DataType& type : kDataTypes) {
    if (type.value == value) return &type;
  }
  return nullptr;
}

// Turns a float16 exponent field into a float32 one, at float32's position.
constexpr std::uint32_t kRebias = (127U - 15U) << 23U;

}  // namespace

std::string name_of(aclDataType dtype) {
  const DataType* type = find(dtype);
  return type != nullptr ? type->name : std::to_string(dtype);
}

}  // namespace axisfold::cann

using namespace axisfold::cann;

size_t aclDataTypeSize(aclDataType dataType) {
  const DataType* type = find(dataType);
  return type != nullptr ? type->size : 0;
}

float aclFloat16ToFloat(aclFloat16 value) {
  const std::uint32_t magnitude = value & 0x7fffU;
  std::uint32_t bits = (magnitude << 13U) + kRebias;
  if (magnitude >= 0x7c00) bits |= 0x7f80'0000U;  // Infinity or NaN.
  if (magnitude < 0x0400) {                       // Zero or subnormal.
    bits = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  }
  return std::bit_cast<float>((value & 0x8000U) << 16U | bits);
}

aclFloat16 aclFloatToFloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t sign = bits >> 16U & 0x8000U;
  const auto magnitude = std::bit_cast<float>(bits & 0x7fff'ffffU);
  if (magnitude < 0x1p-14F) {
    // Floats just above 0.5 are 2^-24 apart, as float16 subnormals are: the addition rounds.
    return sign | (std::bit_cast<std::uint32_t>(magnitude + 0.5F) & 0x7ffU);
  }
  if (magnitude < 65520.0F) {
    const std::uint32_t rebiased = std::bit_cast<std::uint32_t>(magnitude) - kRebias;
    return sign | (rebiased + 0xfffU + (rebiased >> 13U & 1U)) >> 13U;
  }
  return sign | (magnitude >= 65520.0F ? 0x7c00U : 0x7e00U);
}
