#pragma once

// The functions of PyTorch's stable C interface that this module uses. They are looked up in the
// library that PyTorch has loaded, so one build serves every version, and neither links nor imports
// it. Each returns 0 for success.

#include <cstdint>

namespace axisfold::python {

struct TorchLibrary {
  using RangeBody = void (*)(std::int64_t begin, std::int64_t end, void* data);

  std::int32_t (*get_num_threads)(std::uint32_t* count);
  std::int32_t (*parallel_for)(std::int64_t begin, std::int64_t end, std::int64_t grain,
                               RangeBody body, void* data);
  std::int32_t (*empty_strided)(std::int64_t rank, const std::int64_t* shape,
                                const std::int64_t* strides, std::int32_t dtype,
                                std::int32_t device_type, std::int32_t device_index, void** tensor);
  std::int32_t (*delete_tensor)(void* tensor);
  /// Null before PyTorch 2.14.
  std::int32_t (*to_python)(void* tensor, void* type, void** object);
};

/// Null until PyTorch 2.10 or later has been imported.
const TorchLibrary* find_torch_library();
/// Throws in place of null.
const TorchLibrary& torch_library();
/// The number that a function such as `aoti_torch_dtype_float32` returns.
std::int32_t torch_constant(const char* function);

}  // namespace axisfold::python
