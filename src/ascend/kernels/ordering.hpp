#pragma once

// Ordering between pipes and between cores, beyond what the queues bring. All of it is written by
// hand: nothing relies on the compiler's automatic synchronisation.

#include "ascend/kernels/device.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

/// Between dependent vector operations. arch35 orders them in hardware, and so has no barrier.
__aicore__ inline void vector_fence() {
#if defined(__NPU_ARCH__) && __NPU_ARCH__ != 3510
  PipeBarrier<PIPE_V>();
#endif
}

template <HardEvent kEvent>
__aicore__ inline void hand_over() {
  const TEventID id = GetTPipePtr()->FetchEventID(kEvent);
  SetFlag<kEvent>(id);
  WaitFlag<kEvent>(id);
}

/// Reads a result of the vector unit, which may overwrite it afterwards.
template <class T>
__aicore__ inline T fetch_scalar(const LocalTensor<T>& tensor, uint32_t index = 0) {
  hand_over<HardEvent::V_S>();
  const T value = tensor.GetValue(index);
  hand_over<HardEvent::S_V>();
  return value;
}

/// Afterwards every core sees all that the others have copied out.
__aicore__ inline void meet_all_cores() {
  PipeBarrier<PIPE_ALL>();
  SyncAll();
}

}  // namespace axisfold::ascend::AXISFOLD_ARCH
