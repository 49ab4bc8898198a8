#include "cann/data_types.hpp"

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

}  // namespace

std::string name_of(aclDataType dtype) {
  const DataType* type = find(dtype);
  return type != nullptr ? type->name : std::to_string(dtype);
}

std::size_t bytes_of(aclDataType dtype) {
  const DataType* type = find(dtype);
  return type != nullptr ? type->size : 0;
}

}  // namespace axisfold::cann
