#pragma once

// The part of kernel_operator.h that arch22 and arch35 have: buffers, copies, vector operations and
// synchronisation.

#include <type_traits>

#include "ascend/model/include/kernel_operator.h"

namespace AscendC {

// Buffers and queues

template <class T>
class LocalTensor {
 public:
  LocalTensor() = default;
  explicit LocalTensor(const model::Local& at) : place(at) { place.type = kTypeOf<T>; }

  LocalTensor operator[](uint32_t offset) const {
    LocalTensor moved = *this;
    moved.place.offset += static_cast<int64_t>(offset * sizeof(T));
    return moved;
  }
  template <class U>
  LocalTensor<U> ReinterpretCast() const {
    return LocalTensor<U>(place);
  }
  T GetValue(uint32_t index) const {
    T value;
    model::read_scalar((*this)[index].place, &value);
    return value;
  }
  void SetValue(uint32_t index, T value) const {
    model::write_scalar((*this)[index].place, &value);
  }
  uint64_t GetPhyAddr() const { return model::address_of(place); }

  model::Local place;
};

using TPosition = model::Position;

template <TPosition pos, int32_t depth>
class TQue {
  static_assert(pos != TPosition::VECCALC, "M1: a queue is VECIN or VECOUT");

 public:
  template <class T>
  LocalTensor<T> AllocTensor() {
    return LocalTensor<T>(model::alloc_tensor(index_));
  }
  template <class T>
  bool EnQue(const LocalTensor<T>& tensor) {
    model::enqueue(index_, tensor.place);
    return true;
  }
  template <class T>
  LocalTensor<T> DeQue() {
    return LocalTensor<T>(model::dequeue(index_));
  }
  template <class T>
  void FreeTensor(LocalTensor<T>& tensor) {
    model::free_tensor(index_, tensor.place);
  }

 private:
  friend class TPipe;
  int index_ = -1;
};

template <TPosition pos>
class TBuf {
  static_assert(pos == TPosition::VECCALC, "M1: scratch is VECCALC");

 public:
  template <class T>
  LocalTensor<T> Get() {
    return LocalTensor<T>(model::scratch_tensor(index_));
  }

 private:
  friend class TPipe;
  int index_ = -1;
};

// Synchronisation. An event's value is its two pipes, in the order of model::Pipe.

enum class HardEvent : uint8_t {
  S_V = 0x01,
  S_MTE3 = 0x03,
  V_S = 0x10,
  V_MTE3 = 0x13,
  MTE2_V = 0x21,
};
using TEventID = int8_t;

constexpr model::Pipe pipe_before(HardEvent event) {
  return static_cast<model::Pipe>(static_cast<int>(event) / 16);
}
constexpr model::Pipe pipe_after(HardEvent event) {
  return static_cast<model::Pipe>(static_cast<int>(event) % 16);
}

class TPipe {
 public:
  TPipe() { model::open_pipe(this); }
  TPipe(const TPipe&) = delete;
  TPipe& operator=(const TPipe&) = delete;
  ~TPipe() { model::close_pipe(); }

  template <TPosition pos, int32_t depth>
  bool InitBuffer(TQue<pos, depth>& que, int64_t num, int64_t len) {
    que.index_ = model::init_buffers(pos, depth, num, len);
    return true;
  }
  template <TPosition pos>
  bool InitBuffer(TBuf<pos>& buf, int64_t len) {
    buf.index_ = model::init_buffers(pos, 0, 1, len);
    return true;
  }
  /// It reserves nothing, so two calls give one id.
  TEventID FetchEventID(HardEvent /*evt*/) { return 0; }
};

template <HardEvent event>
void SetFlag(int32_t eventID) {
  model::set_flag(pipe_before(event), pipe_after(event), eventID);
}
template <HardEvent event>
void WaitFlag(int32_t eventID) {
  model::wait_flag(pipe_before(event), pipe_after(event), eventID);
}
template <pipe_t pipe>
void PipeBarrier() {
  if constexpr (pipe == PIPE_V) model::barrier(model::Pipe::V);
  if constexpr (pipe == PIPE_MTE2) model::barrier(model::Pipe::MTE2);
  if constexpr (pipe == PIPE_MTE3) model::barrier(model::Pipe::MTE3);
  if constexpr (pipe == PIPE_ALL) model::barrier_all();
}
inline void SyncAll() { model::sync_all(); }

// Copies

struct DataCopyParams {
  DataCopyParams(int64_t count, int64_t len, int64_t srcGap, int64_t dstGap)
      : burst{count, len, srcGap, dstGap} {}
  model::Burst burst;
};

struct DataCopyExtParams {
  DataCopyExtParams(int64_t count, int64_t len, int64_t srcStride, int64_t dstStride,
                    uint32_t /*rsv*/)
      : burst{count, len, srcStride, dstStride} {}
  model::Burst burst;
};

template <class T>
struct DataCopyPadExtParams {
  DataCopyPadExtParams(bool pad, int64_t left, int64_t right, T value)
      : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(value) {}
  bool isPad;
  int64_t leftPadding;
  int64_t rightPadding;
  T paddingValue;
};

template <class T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params, const DataCopyPadExtParams<T>& pad) {
  model::copy_in(dst.place, src.place, params.burst,
                 {pad.isPad, pad.leftPadding, pad.rightPadding, &pad.paddingValue});
}
template <class T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params) {
  model::copy_out(dst.place, src.place, params.burst);
}
template <class T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t count) {
  model::copy_local(dst.place, src.place, count);
}
template <class T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params) {
  model::copy_local(dst.place, src.place, params.burst);
}

template <class T>
void SetAtomicMin() {
  model::set_atomic(model::Op::min, kTypeOf<T>);
}
template <class T>
void SetAtomicMax() {
  model::set_atomic(model::Op::max, kTypeOf<T>);
}
inline void DisableDmaAtomic() { model::disable_atomic(); }

// Vector operations

#define AXISFOLD_MODEL_BINARY(Name, op)                                                        \
  template <class T>                                                                           \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, \
            int64_t count) {                                                                   \
    model::binary(model::Op::op, dst.place, src0.place, src1.place, count);                    \
  }
AXISFOLD_MODEL_BINARY(Add, add)
AXISFOLD_MODEL_BINARY(Sub, sub)
AXISFOLD_MODEL_BINARY(Mul, mul)
AXISFOLD_MODEL_BINARY(Div, div)
AXISFOLD_MODEL_BINARY(Min, min)
AXISFOLD_MODEL_BINARY(Max, max)
#undef AXISFOLD_MODEL_BINARY

#define AXISFOLD_MODEL_WITH_SCALAR(Name, op)                                            \
  template <class T>                                                                    \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalarValue, \
            int64_t count) {                                                            \
    model::with_scalar(model::Op::op, dst.place, src.place, scalarValue, count);        \
  }
AXISFOLD_MODEL_WITH_SCALAR(Adds, add)
AXISFOLD_MODEL_WITH_SCALAR(Muls, mul)
AXISFOLD_MODEL_WITH_SCALAR(Mins, min)
AXISFOLD_MODEL_WITH_SCALAR(Maxs, max)
#undef AXISFOLD_MODEL_WITH_SCALAR

inline void Muls(const LocalTensor<int32_t>& dst, const LocalTensor<int32_t>& src,
                 const int32_t& scalarValue, int64_t count) {
  model::multiply_integers(dst.place, src.place, scalarValue, count);
}
inline void Adds(const LocalTensor<int32_t>& dst, const LocalTensor<int32_t>& src,
                 const int32_t& scalarValue, int64_t count) {
  model::add_integers(dst.place, src.place, scalarValue, count);
}
inline void CreateVecIndex(const LocalTensor<int32_t>& dst, const int32_t& firstValue,
                           int64_t count) {
  model::count_from(dst.place, firstValue, count);
}
template <class T>
void ShiftLeft(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalarValue,
               int64_t count) {
  model::shift_left(dst.place, src.place, scalarValue, count);
}

template <class T>
void Abs(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t count) {
  model::unary(model::Op::abs, dst.place, src.place, count);
}
template <class T>
void Sqrt(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t count) {
  model::unary(model::Op::sqrt, dst.place, src.place, count);
}
template <class T>
void Duplicate(const LocalTensor<T>& dst, const T& scalarValue, int64_t count) {
  model::duplicate(dst.place, scalarValue, count);
}

/// Sets the floats whose bit is set in `mask[0]`, in each repeat. Only consecutive blocks.
inline void Duplicate(const LocalTensor<float>& dst, const float& scalarValue,
                      const uint64_t mask[], int64_t repeatTime, int64_t dstBlockStride,
                      int64_t dstRepeatStride) {
  model::check_range(dst.place, "the mask's second word", static_cast<int64_t>(mask[1]), 0, 0);
  model::check_range(dst.place, "dstBlockStride", dstBlockStride, 1, 1);
  model::duplicate_masked(dst.place, scalarValue, mask[0], repeatTime, dstRepeatStride);
}

using RoundMode = model::Rounding;

template <class T, class U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, const RoundMode& roundMode,
          int64_t count) {
  model::cast(dst.place, src.place, roundMode, count);
}

using CMPMODE = model::Comparison;
enum class SELMODE : uint8_t { VSEL_TENSOR_SCALAR_MODE = 1, VSEL_TENSOR_TENSOR_MODE };

template <class T>
void Compares(const LocalTensor<uint8_t>& dst, const LocalTensor<T>& src0, T src1Scalar,
              CMPMODE cmpMode, int64_t count) {
  model::compare(dst.place, src0.place, src1Scalar, cmpMode, count);
}
template <class T>
void Select(const LocalTensor<T>& dst, const LocalTensor<uint8_t>& selMask,
            const LocalTensor<T>& src0, T src1, SELMODE selMode, int64_t count) {
  model::check_range(dst.place, "selMode", static_cast<int64_t>(selMode), 1, 1);
  model::select(dst.place, selMask.place, src0.place, nullptr, src1, count);
}
template <class T>
void Select(const LocalTensor<T>& dst, const LocalTensor<uint8_t>& selMask,
            const LocalTensor<T>& src0, const LocalTensor<T>& src1, SELMODE selMode,
            int64_t count) {
  model::check_range(dst.place, "selMode", static_cast<int64_t>(selMode), 2, 2);
  model::select(dst.place, selMask.place, src0.place, &src1.place, 0, count);
}

template <class T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& srcOffset, int64_t srcBaseAddr, int64_t count) {
  model::gather(dst.place, src.place, srcOffset.place, srcBaseAddr, count);
}

/// Only the default strides, which fill consecutive blocks.
struct BrcbRepeatParams {};

template <class T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t repeatTime,
          const BrcbRepeatParams& /*repeatParams*/) {
  model::broadcast_to_blocks(dst.place, src.place, repeatTime);
}

enum class ReduceType { SUM };

/// Sums each block of floats. Only whole repeats that follow each other, with dense results.
template <ReduceType reduceType>
void ReduceDataBlock(const LocalTensor<float>& dst, const LocalTensor<float>& src, int64_t mask,
                     int64_t repeatTime, int64_t dstRepStride, int64_t srcBlkStride,
                     int64_t srcRepStride) {
  model::check_range(dst.place, "mask", mask, 64, 64);
  model::check_range(dst.place, "dstRepStride", dstRepStride, 1, 1);
  model::check_range(dst.place, "srcBlkStride", srcBlkStride, 1, 1);
  model::check_range(dst.place, "srcRepStride", srcRepStride, 8, 8);
  model::sum_blocks(dst.place, src.place, repeatTime);
}

namespace Pattern::Reduce {
struct AR {};
struct RA {};
}  // namespace Pattern::Reduce

// The pattern forms are offered with isReuseSource alone, where they need no scratch.
#define AXISFOLD_MODEL_REDUCE(Name, op)                                                      \
  template <class T>                                                                         \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                            \
            const LocalTensor<T>& sharedTmpBuffer, int64_t count) {                          \
    model::reduce(model::Op::op, dst.place, src.place, sharedTmpBuffer.place, count);        \
  }                                                                                          \
  template <class T, class pattern, bool isReuseSource>                                      \
  void Name(const LocalTensor<T>& dstTensor, const LocalTensor<T>& srcTensor,                \
            const LocalTensor<uint8_t>& sharedTmpBuffer, const uint32_t srcShape[],          \
            bool srcInnerPad) {                                                              \
    static_assert(isReuseSource, "M1: the model has no pattern form that keeps its source"); \
    constexpr bool kAlongRows = std::is_same_v<pattern, Pattern::Reduce::AR>;                \
    model::reduce_matrix(model::Op::op, {kAlongRows, srcShape[0], srcShape[1], srcInnerPad}, \
                         dstTensor.place, srcTensor.place, sharedTmpBuffer.place);           \
  }
AXISFOLD_MODEL_REDUCE(ReduceSum, add)
AXISFOLD_MODEL_REDUCE(ReduceMin, min)
AXISFOLD_MODEL_REDUCE(ReduceMax, max)
#undef AXISFOLD_MODEL_REDUCE

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() {
  return static_cast<AscendC::TPipe*>(AscendC::model::current_pipe());
}
