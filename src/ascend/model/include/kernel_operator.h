#pragma once

// The subset of Ascend C that this project's kernels use, under the vendor's names. Every call
// forwards to the checking model. Sizes are wider than the vendor's, so that a value out of range
// is reported instead of wrapped. __NPU_ARCH__ selects the architecture, as under the vendor's
// compiler.

#include <math.h>  // The device compiler has sqrt(float) built in.
#include <stdint.h>

#include "ascend/model/calls.hpp"

#if __NPU_ARCH__ != 2002 && __NPU_ARCH__ != 2201 && __NPU_ARCH__ != 3510
#error "__NPU_ARCH__ must be 2002, 2201 or 3510"
#endif

// NOLINTBEGIN(bugprone-reserved-identifier): the vendor's keywords
#define __aicore__
#define __global__
#define __vector__
#define __mix__(cube_cores, vector_cores)
#define __schedmode__(mode)
#define __gm__
#define __ubuf__
// NOLINTEND(bugprone-reserved-identifier)
#define GM_ADDR uint8_t*

// What the toolkit gives an operator package's kernels.
enum KernelMetaType { KERNEL_TYPE_AIV_ONLY, KERNEL_TYPE_MIX_AIV_1_0, KERNEL_TYPE_AICORE };
#define KERNEL_TASK_TYPE_DEFAULT(type) \
  ::axisfold::ascend::model::allow_barriers((type) == KERNEL_TYPE_MIX_AIV_1_0)
#define KERNEL_TASK_TYPE(key, type) \
  if (TILING_KEY_IS(key)) KERNEL_TASK_TYPE_DEFAULT(type)
#define TILING_KEY_IS(key) (::axisfold::ascend::model::tiling_key() == (key))
#define REGISTER_TILING_DEFAULT(Type) static_assert(__is_trivially_copyable(Type))
#define GET_TILING_DATA_WITH_STRUCT(Type, name, address) \
  const Type name = *reinterpret_cast<const Type*>(address)

/// Stands in for `kernel<<<blocks, ub_bytes, stream>>>(...)`, which only the vendor's compiler
/// parses.
#define AXISFOLD_LAUNCH(name, kernel, setup, stream, ...)          \
  ::axisfold::ascend::model::launch(                               \
      stream, name, (setup).key, (setup).blocks, (setup).ub_bytes, \
      ::axisfold::ascend::model::Body::of([&] { (kernel)(__VA_ARGS__); }))

struct half {
  half() = default;
  half(float value) : bits(axisfold::ascend::model::round_to_half(value)) {}
  operator float() const { return axisfold::ascend::model::widen_half(bits); }
  uint16_t bits;
};

#if __NPU_ARCH__ != 2002
struct bfloat16_t {
  uint16_t bits;
};
#endif

enum pipe_t { PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL };

namespace AscendC {

namespace model = axisfold::ascend::model;

// Overloads, so that a tensor of any other type does not compile (M1).
constexpr model::Type type_of(const int8_t*) { return model::Type::int8; }
constexpr model::Type type_of(const uint8_t*) { return model::Type::uint8; }
constexpr model::Type type_of(const int32_t*) { return model::Type::int32; }
constexpr model::Type type_of(const int16_t*) { return model::Type::int16; }
constexpr model::Type type_of(const uint16_t*) { return model::Type::uint16; }
constexpr model::Type type_of(const uint32_t*) { return model::Type::uint32; }
constexpr model::Type type_of(const half*) { return model::Type::half; }
constexpr model::Type type_of(const float*) { return model::Type::float32; }
#if __NPU_ARCH__ != 2002
constexpr model::Type type_of(const bfloat16_t*) { return model::Type::bfloat16; }
#endif

template <class T>
constexpr model::Type kTypeOf = type_of(static_cast<const T*>(nullptr));

inline int64_t GetBlockIdx() { return model::block_index(); }
inline int64_t GetBlockNum() { return model::block_count(); }

inline uint8_t* GetUserWorkspace(uint8_t* workspace) {
  return workspace + model::kSystemWorkspaceBytes;
}

template <class T>
class GlobalTensor {
 public:
  void SetGlobalBuffer(T* buffer) {
    place = model::locate(buffer);
    place.type = kTypeOf<T>;
  }
  GlobalTensor operator[](uint64_t offset) const {
    GlobalTensor moved = *this;
    moved.place.offset += static_cast<int64_t>(offset * sizeof(T));
    return moved;
  }
  T GetValue(uint64_t offset) const {
    T value;
    model::read_scalar((*this)[offset].place, &value);
    return value;
  }
  void SetValue(uint64_t offset, T value) { model::write_scalar((*this)[offset].place, &value); }

  model::Global place;
};

enum class CacheLine { ENTIRE_DATA_CACHE };

template <class T, CacheLine entireType>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& /*dst*/) {
  model::clean_cache();
}

}  // namespace AscendC

// Our only arch20 kernel is scalar, so the rest is offered to arch22 and arch35 alone.
#if __NPU_ARCH__ != 2002
#include "ascend/model/include/vector_api.h"
#endif
