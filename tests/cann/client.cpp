#include "cann/client.hpp"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "aclnnop/aclnn_all.h"
#include "aclnnop/aclnn_any.h"
#include "aclnnop/aclnn_mean.h"
#include "aclnnop/aclnn_reduce_all.h"
#include "aclnnop/aclnn_reduce_std_v2_update.h"
#include "aclnnop/aclnn_std.h"
#include "aclnnop/aclnn_std_mean_correction.h"
#include "aclnnop/aclnn_sync_batch_norm_gather_stats.h"
#include "aclnnop/aclnn_var.h"
#include "aclnnop/aclnn_var_mean.h"
#include "axisfold/card.h"

namespace client {
namespace {

constexpr unsigned char kPattern = 0x5a;

// The two arguments whose types differ between the libraries. Each converts to either.

struct DimArgument {
  const aclIntArray* array;
  const axisfoldCardAxes* axes;

  operator const aclIntArray*() const { return array; }
  operator const axisfoldCardAxes*() const { return axes; }
};

struct ExecutorArgument {
  aclOpExecutor** place;

  operator aclOpExecutor**() const { return place; }
  operator axisfoldCardExecutor**() const {
    return reinterpret_cast<axisfoldCardExecutor**>(place);
  }
};

axisfoldCardExecutor* for_card(aclOpExecutor* executor) {
  return reinterpret_cast<axisfoldCardExecutor*>(executor);
}

template <class T>
void put(void* at, T value) {
  std::memcpy(at, &value, sizeof(T));
}

template <class T>
T get(const void* at) {
  T value;
  std::memcpy(&value, at, sizeof(T));
  return value;
}

// BF16 is truncated: tests take their reference from what they read back.
void store(void* at, aclDataType dtype, long double value) {
  const auto single = static_cast<float>(value);
  if (dtype == ACL_FLOAT) return put(at, single);
  if (dtype == ACL_DOUBLE) return put(at, static_cast<double>(value));
  if (dtype == ACL_FLOAT16) return put(at, aclFloatToFloat16(single));
  if (dtype == ACL_BF16) return put<std::uint16_t>(at, std::bit_cast<std::uint32_t>(single) >> 16U);
  static_assert(std::endian::native == std::endian::little);
  const auto integer = static_cast<std::int64_t>(value);
  std::memcpy(at, &integer, std::min(aclDataTypeSize(dtype), sizeof(integer)));
}

long double load(const void* at, aclDataType dtype) {
  if (dtype == ACL_FLOAT) return get<float>(at);
  if (dtype == ACL_DOUBLE) return get<double>(at);
  if (dtype == ACL_FLOAT16) return aclFloat16ToFloat(get<aclFloat16>(at));
  if (dtype == ACL_BF16) return std::bit_cast<float>(std::uint32_t{get<std::uint16_t>(at)} << 16U);
  if (dtype == ACL_INT8) return get<std::int8_t>(at);
  if (dtype == ACL_INT16) return get<std::int16_t>(at);
  if (dtype == ACL_INT32) return get<std::int32_t>(at);
  if (dtype == ACL_INT64) return get<std::int64_t>(at);
  return get<std::uint8_t>(at);
}

aclDataType parse_dtype(const std::string& name) {
  constexpr std::pair<const char*, aclDataType> kNames[] = {
      {"bool", ACL_BOOL},      {"i8", ACL_INT8},   {"u8", ACL_UINT8},   {"i16", ACL_INT16},
      {"u16", ACL_UINT16},     {"i32", ACL_INT32}, {"i64", ACL_INT64},  {"f16", ACL_FLOAT16},
      {"bf16", ACL_BF16},      {"f32", ACL_FLOAT}, {"f64", ACL_DOUBLE}, {"c64", ACL_COMPLEX64},
      {"c128", ACL_COMPLEX128}};
  for (const auto& [known, dtype] : kNames) {
    if (name == known) return dtype;
  }
  return static_cast<aclDataType>(std::stoi(name));
}

Shape parse_shape(const std::string& text) {
  const Values values = parse_values(text);
  return {values.begin(), values.end()};
}

void parse_setting(const std::string& key, const std::string& value, TensorSpec& tensor,
                   Attributes& attributes) {
  if (key == "values") {
    tensor.values = parse_values(value);
  } else if (key == "strides") {
    tensor.strides = parse_shape(value);
  } else if (key == "offset") {
    tensor.offset = std::stoll(value);
  } else if (key == "format") {
    tensor.format = static_cast<aclFormat>(std::stoi(value));
  } else if (key == "storage") {
    tensor.claimed_storage = parse_shape(value);
  } else if (key == "dim") {
    attributes.dim = value == "null" ? std::nullopt : std::optional(parse_shape(value));
  } else if (key == "keepdim") {
    attributes.keepdim = value == "1";
  } else if (key == "unbiased") {
    attributes.unbiased = value == "1";
  } else if (key == "if_std") {
    attributes.if_std = value == "1";
  } else if (key == "correction") {
    attributes.correction = std::stoll(value);
  } else if (key == "dtype") {
    attributes.dtype = parse_dtype(value);
  } else if (key == "momentum") {
    attributes.momentum = std::stof(value);
  } else if (key == "eps") {
    attributes.eps = std::stof(value);
  } else {
    throw std::invalid_argument("unknown key " + key);
  }
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> words;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    words.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

}  // namespace

bool on_cpu_engine() {
  const char* soc = std::getenv("AXISFOLD_SOC");
  return soc == nullptr || *soc == '\0';
}

bool on_card_library() { return std::getenv("AXISFOLD_TEST_CARD") != nullptr; }

bool lacks_kernel(aclnnStatus status) {
  return !on_cpu_engine() && status == ACLNN_ERR_INNER_FIND_KERNEL_ERROR;
}

bool is_close(long double actual, long double exact, aclDataType dtype) {
  if (exact != exact) return actual != actual;
  if (actual == exact) return true;
  const long double magnitude = std::abs(exact);
  if (magnitude > LDBL_MAX) return false;
  long double relative = 0;
  long double absolute = 0;
  if (dtype == ACL_DOUBLE) relative = 4 * DBL_EPSILON;
  if (dtype == ACL_FLOAT) relative = on_cpu_engine() ? 0x1p-23L : 0x1p-13L;
  if (dtype == ACL_FLOAT16) relative = 0x1p-10L;
  if (dtype == ACL_BF16) relative = 0x1p-7L;
  if (dtype == ACL_FLOAT16) absolute = 0x1p-24L;  // The ulp of its subnormals.
  if (!on_cpu_engine()) absolute = relative;
  return std::abs(actual - exact) <= absolute + relative * magnitude;
}

std::string take_message() {
  const char* message = on_card_library() ? axisfoldCardGetRecentErrMsg() : aclGetRecentErrMsg();
  return message != nullptr ? message : "";
}

Values parse_values(const std::string& text) {
  Values values;
  for (const std::string& word : split(text, ',')) values.push_back(std::stold(word));
  return values;
}

std::int64_t size_of(const Shape& shape) {
  std::int64_t size = 1;
  for (const std::int64_t extent : shape) size *= extent;
  return size;
}

DeviceMemory allocate(std::size_t bytes) {
  void* address = nullptr;
  if (bytes > 0 && (aclrtMalloc(&address, bytes, ACL_MEM_MALLOC_HUGE_FIRST) != ACL_SUCCESS ||
                    aclrtMemset(address, bytes, kPattern, bytes) != ACL_SUCCESS)) {
    throw std::runtime_error(take_message());
  }
  return DeviceMemory(address);
}

Tensor::Tensor(TensorSpec spec) : spec_(std::move(spec)) {
  const std::size_t element = aclDataTypeSize(spec_.dtype);
  if (spec_.claimed_storage) {
    storage_bytes_ = 256;
  } else if (const std::int64_t size = size_of(spec_.shape); size > 0) {
    storage_bytes_ = byte_offset(size - 1) + element;
  }
  storage_ = allocate(storage_bytes_);
  const Shape stored = spec_.claimed_storage.value_or(
      Shape{static_cast<std::int64_t>(storage_bytes_ / std::max<std::size_t>(element, 1))});
  handle_.reset(aclCreateTensor(spec_.shape.data(), spec_.shape.size(), spec_.dtype,
                                spec_.strides.empty() ? nullptr : spec_.strides.data(),
                                spec_.offset, spec_.format, stored.data(), stored.size(),
                                storage()));
  if (!handle_) throw std::runtime_error(take_message());
  if (!spec_.values.empty()) write(spec_.values);
}

std::size_t Tensor::byte_offset(std::int64_t element) const {
  std::int64_t at = spec_.offset + (spec_.strides.empty() ? element : 0);
  for (std::size_t axis = spec_.strides.size(); axis-- > 0;) {
    at += element % spec_.shape[axis] * spec_.strides[axis];
    element /= spec_.shape[axis];
  }
  return at * aclDataTypeSize(spec_.dtype);
}

Bytes Tensor::bytes() const {
  Bytes host(storage_bytes_);
  aclrtMemcpy(host.data(), host.size(), storage(), host.size(), ACL_MEMCPY_DEVICE_TO_HOST);
  return host;
}

void Tensor::write(const Values& values) {
  Bytes host = bytes();
  for (std::int64_t i = 0, size = size_of(spec_.shape); i < size; ++i) {
    store(&host[byte_offset(i)], spec_.dtype, values[i % values.size()]);
  }
  aclrtMemcpy(storage(), host.size(), host.data(), host.size(), ACL_MEMCPY_HOST_TO_DEVICE);
}

Values Tensor::read() const {
  const Bytes host = bytes();
  Values values(size_of(spec_.shape));
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = load(&host[byte_offset(static_cast<std::int64_t>(i))], spec_.dtype);
  }
  return values;
}

bool Tensor::gaps_are_untouched() const {
  Bytes host = bytes();
  for (std::int64_t i = 0, size = size_of(spec_.shape); i < size; ++i) {
    std::memset(&host[byte_offset(i)], kPattern, aclDataTypeSize(spec_.dtype));
  }
  return host == Bytes(host.size(), kPattern);
}

Call::Call(std::string op, const std::vector<TensorSpec>& specs, Attributes attributes)
    : op(std::move(op)), attributes(std::move(attributes)) {
  for (const TensorSpec& spec : specs) handles.push_back(tensors.emplace_back(spec).handle());
}

Call Call::parse(const std::string& text) {
  const std::vector<std::string> words = split(text, ' ');
  std::vector<TensorSpec> specs;
  Attributes attributes;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::size_t mark = word.find_first_of("[=");
    const std::string head = word.substr(0, mark);
    if (word.at(mark) == '[') {
      specs.push_back({.dtype = parse_dtype(head),
                       .shape = parse_shape(word.substr(mark + 1, word.size() - mark - 2))});
    } else {
      parse_setting(head, word.substr(mark + 1), specs.back(), attributes);
    }
  }
  return {words[0], specs, attributes};
}

#define IN_EITHER_LIBRARY(name, ...) \
  (on_card_library() ? axisfoldCard##name(__VA_ARGS__) : aclnn##name(__VA_ARGS__))

aclnnStatus Call::prepare(std::uint64_t* size, aclOpExecutor** made) const {
  const Attributes& a = attributes;
  const std::unique_ptr<aclIntArray, aclnnStatus (*)(const aclIntArray*)> own_dim(
      a.dim ? aclCreateIntArray(a.dim->data(), a.dim->size()) : nullptr, aclDestroyIntArray);
  const axisfoldCardAxes axes{a.dim ? a.dim->data() : nullptr, a.dim ? a.dim->size() : 0};
  const DimArgument dim{dim_handle.value_or(own_dim.get()), a.dim ? &axes : nullptr};
  const ExecutorArgument executor{made};
  const std::vector<aclTensor*>& t = handles;
  if (op == "All") {
    return IN_EITHER_LIBRARY(AllGetWorkspaceSize, t[0], dim, a.keepdim, t[1], size, executor);
  }
  if (op == "Any") {
    return IN_EITHER_LIBRARY(AnyGetWorkspaceSize, t[0], dim, a.keepdim, t[1], size, executor);
  }
  if (op == "ReduceAll") {
    return IN_EITHER_LIBRARY(ReduceAllGetWorkspaceSize, t[0], dim, a.keepdim, t[1], size, executor);
  }
  if (op == "Mean") {
    return IN_EITHER_LIBRARY(MeanGetWorkspaceSize, t[0], dim, a.keepdim, a.dtype, t[1], size,
                             executor);
  }
  if (op == "Var") {
    return IN_EITHER_LIBRARY(VarGetWorkspaceSize, t[0], dim, a.unbiased, a.keepdim, t[1], size,
                             executor);
  }
  if (op == "VarCorrection") {
    return IN_EITHER_LIBRARY(VarCorrectionGetWorkspaceSize, t[0], dim, a.correction, a.keepdim,
                             t[1], size, executor);
  }
  if (op == "VarMean") {
    return IN_EITHER_LIBRARY(VarMeanGetWorkspaceSize, t[0], dim, a.correction, a.keepdim, t[1],
                             t[2], size, executor);
  }
  if (op == "Std") {
    return IN_EITHER_LIBRARY(StdGetWorkspaceSize, t[0], dim, a.correction, a.keepdim, t[1], size,
                             executor);
  }
  if (op == "StdMeanCorrection") {
    return IN_EITHER_LIBRARY(StdMeanCorrectionGetWorkspaceSize, t[0], dim, a.correction, a.keepdim,
                             t[1], t[2], size, executor);
  }
  if (op == "ReduceStdV2Update") {
    return IN_EITHER_LIBRARY(ReduceStdV2UpdateGetWorkspaceSize, t[0], t[1], dim, a.if_std,
                             a.unbiased, a.keepdim, a.correction, t[2], size, executor);
  }
  if (op == "GatherStats") {
    return IN_EITHER_LIBRARY(SyncBatchNormGatherStatsGetWorkspaceSize, t[0], t[1], t[2], t[3], t[4],
                             a.momentum, a.eps, t[5], t[6], size, executor);
  }
  throw std::invalid_argument("unknown operator " + op);
}

aclnnStatus Call::execute(void* workspace, std::uint64_t workspace_size, aclOpExecutor* executor,
                          aclrtStream stream) const {
  struct Stage {
    const char* op;
    decltype(&aclnnAll) stand_in;
    decltype(&axisfoldCardAll) card;
  };
  constexpr Stage kSecondStages[] = {
      {"All", aclnnAll, axisfoldCardAll},
      {"Any", aclnnAny, axisfoldCardAny},
      {"ReduceAll", aclnnReduceAll, axisfoldCardReduceAll},
      {"Mean", aclnnMean, axisfoldCardMean},
      {"Var", aclnnVar, axisfoldCardVar},
      {"VarCorrection", aclnnVarCorrection, axisfoldCardVarCorrection},
      {"VarMean", aclnnVarMean, axisfoldCardVarMean},
      {"Std", aclnnStd, axisfoldCardStd},
      {"StdMeanCorrection", aclnnStdMeanCorrection, axisfoldCardStdMeanCorrection},
      {"ReduceStdV2Update", aclnnReduceStdV2Update, axisfoldCardReduceStdV2Update},
      {"GatherStats", aclnnSyncBatchNormGatherStats, axisfoldCardSyncBatchNormGatherStats},
  };
  for (const Stage& stage : kSecondStages) {
    if (op != stage.op) continue;
    return on_card_library() ? stage.card(workspace, workspace_size, for_card(executor), stream)
                             : stage.stand_in(workspace, workspace_size, executor, stream);
  }
  throw std::invalid_argument("unknown operator " + op);
}

aclnnStatus Call::run() const {
  std::uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  if (const aclnnStatus status = prepare(&size, &executor); status != ACLNN_SUCCESS) return status;
  const aclnnStatus status = execute(allocate(size).get(), size, executor);
  if (status == ACLNN_SUCCESS) return status;
  on_card_library() ? axisfoldCardDestroyExecutor(for_card(executor))
                    : aclDestroyAclOpExecutor(executor);
  return status;
}

std::size_t Call::input_count() const {
  if (op == "GatherStats") return 3;
  return op == "ReduceStdV2Update" ? 2 : 1;
}

std::vector<Bytes> Call::snapshot() const {
  std::vector<Bytes> all;
  all.reserve(tensors.size());
  for (const Tensor& tensor : tensors) all.push_back(tensor.bytes());
  return all;
}

}  // namespace client
