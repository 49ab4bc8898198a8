#include "card/self_check/bench.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <string>

namespace axisfold::self_check {
namespace {

constexpr int kAclnnNoKernel = 561003;
constexpr int kBlasNotSupported = 7;

// BF16 is truncated, so checks take their reference from what they download.
std::uint32_t encode(aclDataType dtype, double value) {
  const auto single = static_cast<float>(value);
  if (dtype == ACL_FLOAT) return std::bit_cast<std::uint32_t>(single);
  if (dtype == ACL_FLOAT16) return aclFloatToFloat16(single);
  if (dtype == ACL_BF16) return std::bit_cast<std::uint32_t>(single) >> 16U;
  return static_cast<std::int32_t>(value);
}

double decode(aclDataType dtype, std::uint32_t bits) {
  if (dtype == ACL_FLOAT) return std::bit_cast<float>(bits);
  if (dtype == ACL_FLOAT16) return aclFloat16ToFloat(bits);
  if (dtype == ACL_BF16) return std::bit_cast<float>(bits << 16U);
  return dtype == ACL_INT32 ? static_cast<std::int32_t>(bits) : static_cast<std::int8_t>(bits);
}

double tolerance_of(aclDataType dtype) {
  if (dtype == ACL_FLOAT) return 0x1p-13;
  if (dtype == ACL_FLOAT16) return 0x1p-10;
  return dtype == ACL_BF16 ? 0x1p-7 : 0;
}

}  // namespace

void require(int status, const char* call) {
  if (status == 0) return;
  const char* message = axisfoldCardGetRecentErrMsg();
  if (message == nullptr) message = aclGetRecentErrMsg();
  const std::string reason = message != nullptr ? message : "no message";
  if (status == kAclnnNoKernel || status == kBlasNotSupported) throw NoKernel(reason);
  throw std::runtime_error(call + (" returned " + std::to_string(status)) + ": " + reason);
}

std::int64_t size_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

Bench::Bench() {
  aclrtStream stream = nullptr;
  require(aclrtCreateStream(&stream), "aclrtCreateStream");
  stream_.reset(stream);
}

void* Bench::allocate(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  void* data = nullptr;
  require(aclrtMalloc(&data, bytes, ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMalloc");
  return blocks_.emplace_back(data, aclrtFree).get();
}

void Bench::wait() const { require(aclrtSynchronizeStream(stream()), "aclrtSynchronizeStream"); }

Tensor Bench::upload(aclDataType dtype, const Shape& shape, const Formula& values) {
  const std::int64_t size = size_of(shape);
  const std::size_t element = aclDataTypeSize(dtype);
  std::vector<std::uint8_t> bytes(size * element);
  for (std::int64_t i = 0; i < size; ++i) {
    const std::uint32_t bits = encode(dtype, values(i));
    std::memcpy(&bytes[i * element], &bits, element);
  }
  void* data = allocate(bytes.size());
  require(aclrtMemcpy(data, bytes.size(), bytes.data(), bytes.size(), ACL_MEMCPY_HOST_TO_DEVICE),
          "aclrtMemcpy");
  aclTensor* handle = aclCreateTensor(shape.data(), shape.size(), dtype, nullptr, 0, ACL_FORMAT_ND,
                                      shape.data(), shape.size(), data);
  if (handle == nullptr) throw std::runtime_error("aclCreateTensor failed");
  tensors_.emplace_back(handle, aclDestroyTensor);
  return {handle, data, dtype, size};
}

Tensor Bench::blank(aclDataType dtype, const Shape& shape) {
  return upload(dtype, shape, [](std::int64_t) { return -99; });
}

std::vector<double> Bench::download(const Tensor& tensor) const {
  wait();
  const std::size_t element = aclDataTypeSize(tensor.dtype);
  std::vector<std::uint8_t> bytes(tensor.size * element);
  require(
      aclrtMemcpy(bytes.data(), bytes.size(), tensor.data, bytes.size(), ACL_MEMCPY_DEVICE_TO_HOST),
      "aclrtMemcpy");
  std::vector<double> values(tensor.size);
  for (std::int64_t i = 0; i < tensor.size; ++i) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &bytes[i * element], element);
    values[i] = decode(tensor.dtype, bits);
  }
  return values;
}

void Bench::expect(const Tensor& tensor, const Formula& exact) const {
  const std::vector<double> values = download(tensor);
  for (std::int64_t i = 0; i < tensor.size; ++i) {
    const double wanted = exact(i);
    if (std::abs(values[i] - wanted) <= tolerance_of(tensor.dtype) * (1 + std::abs(wanted))) {
      continue;
    }
    throw std::runtime_error("element " + std::to_string(i) + " is " + std::to_string(values[i]) +
                             ", not " + std::to_string(wanted));
  }
}

}  // namespace axisfold::self_check
