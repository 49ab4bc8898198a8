#include "cpu/states.hpp"

#include <algorithm>
#include <cstring>

#include "core/arena.hpp"
#include "cpu/float_environment.hpp"
#include "cpu/schedule/schedule.hpp"
#include "cpu/threads/threads.hpp"
#include "cpu/walk/bindings.hpp"
#include "cpu/walk/scratch.hpp"
#include "cpu/walk/transfer.hpp"

namespace axisfold::cpu {
namespace {

// Only the last block ends inside a vector, so whole-vector stores touch no other block.
static_assert(Tuning::state_block % kMaxVectorBytes == 0);

constexpr int64_t kBlockPitch = Planes::pitch_for(Tuning::state_block * sizeof(double));
/// Room for one block of every field.
constexpr int64_t kBlockBytes = kMaxFields * kBlockPitch;

/// Calls `body(first, count, scratch)` for each block of outputs. `scratch` has room for two.
template <class Body>
void for_each_block(const StoredStates& states, core::Arena& arena, const Body& body) {
  const int64_t blocks = ceil_div(states.size, Tuning::state_block);
  const int64_t work = states.size * states.algebra->state_bytes;
  const int64_t tasks = std::clamp<int64_t>(work / kTuning.min_task_work, 1, kTuning.max_tasks);
  const int threads = tasks > 1 ? thread_count() : 1;
  std::byte* const scratch = arena.take_bytes(std::min<int64_t>(tasks, threads) * 2 * kBlockBytes);
  parallel_for(tasks, threads, [&](int64_t task, int thread) {
    for (int64_t block = blocks * task / tasks; block < blocks * (task + 1) / tasks; ++block) {
      const int64_t first = block * Tuning::state_block;
      body(first, std::min(Tuning::state_block, states.size - first),
           scratch + thread * 2 * kBlockBytes);
    }
  });
}

/// One block of stored states, with its shared fields spelled out in `scratch`.
States block_of(const StoredStates& stored, int64_t first, int64_t count, std::byte* scratch) {
  States block = stored.from(first);
  for (int i = 0; i < stored.algebra->fields; ++i) {
    if (block[i] != nullptr) continue;
    block[i] = scratch + i * kBlockPitch;
    stored.spell_out(i, block[i], count);
  }
  return block;
}

template <class Word>
void fill_words(std::byte* plane, int64_t count, std::uint64_t bits) {
  std::fill_n(reinterpret_cast<Word*>(plane), count, static_cast<Word>(bits));
}

}  // namespace

void StoredStates::spell_out(int field, std::byte* plane, int64_t outputs) const {
  const int64_t bytes = size_of(algebra->field_dtypes[field]);
  if (bytes == 1) fill_words<std::uint8_t>(plane, outputs, shared[field]);
  if (bytes == 2) fill_words<std::uint16_t>(plane, outputs, shared[field]);
  if (bytes == 4) fill_words<std::uint32_t>(plane, outputs, shared[field]);
  if (bytes == 8) fill_words<std::uint64_t>(plane, outputs, shared[field]);
}

void clear_states(const StoredStates& states) {
  core::Arena arena(core::Arena::Lifetime::call);
  for_each_block(states, arena, [&](int64_t first, int64_t count, std::byte* scratch) {
    states.algebra->clear(block_of(states, first, count, scratch), count);
  });
}

void merge_states(const StoredStates& into, const StoredStates& from) {
  core::Arena arena(core::Arena::Lifetime::call);
  for_each_block(into, arena, [&](int64_t first, int64_t count, std::byte* scratch) {
    into.algebra->merge(block_of(into, first, count, scratch),
                        block_of(from, first, count, scratch + kBlockBytes), count);
  });
}

void merge_run(const StoredStates& into, int64_t into_first, const StoredStates& from,
               int64_t from_first, int64_t count) {
  const DefaultFloatEnvironment environment;
  const Algebra& algebra = *into.algebra;
  core::Arena arena(core::Arena::Lifetime::call);
  std::byte* const scratch = arena.take_bytes(kBlockBytes);
  // The algebra writes whole vectors, so the last few states are merged in a copy.
  const States last =
      states_in({arena.take_bytes(kMaxFields * kMaxVectorBytes), kMaxVectorBytes}, algebra.fields);
  algebra.clear(last, algebra.lanes);
  for (int64_t done = 0; done < count;) {
    const int64_t whole = std::min(Tuning::state_block, count - done) & -algebra.lanes;
    const int64_t size = whole > 0 ? whole : count - done;
    const States own = into.from(into_first + done);
    const auto copy = [&](const States& to, const States& source) {
      for (int i = 0; whole == 0 && i < algebra.fields; ++i) {
        std::memcpy(to[i], source[i], size * size_of(algebra.field_dtypes[i]));
      }
    };
    copy(last, own);
    algebra.merge(whole > 0 ? own : last, block_of(from, from_first + done, size, scratch), size);
    copy(own, last);
    done += size;
  }
}

void finish_states(const StoredStates& states, Statistic statistic, const Arguments& arguments,
                   const MutableView& output) {
  if (states.size == 0) return;
  const Target& target = active_target();
  const Finisher<States> finisher = states.algebra->finisher(statistic);
  const Binding binding = Binding::of(0, output, finisher.dtype);
  const Convert convert =
      binding.dtype == binding.lanes ? nullptr : target.converter(binding.dtype, binding.lanes);
  const int64_t element_bytes = size_of(binding.dtype);

  // An output that is not row-major is filled from a row-major copy.
  core::Arena arena(core::Arena::Lifetime::call);
  Transfer transfer(target, Transfer::Direction::scatter, binding.dtype, binding.byte_order,
                    binding.dtype, arena.take<CopyAxis>(output.rank()));
  int64_t step = states.size;
  for (int i = 0; i < output.rank(); ++i) {
    step /= output.shape()[i];
    transfer.add_axis(output.shape()[i], output.byte_strides()[i], step);
  }
  transfer.prepare(states.size);
  auto* const tensor = static_cast<std::byte*>(output.data());
  const bool is_direct = transfer.is_plain_copy();
  std::byte* const dense = is_direct ? tensor : arena.take_bytes(2 * states.size * element_bytes);

  for_each_block(states, arena, [&](int64_t first, int64_t count, std::byte* scratch) {
    std::byte* to = dense + first * element_bytes;
    std::byte* lanes = convert != nullptr ? scratch + kBlockBytes : to;
    finisher.run(block_of(states, first, count, scratch), count, arguments, lanes);
    if (convert != nullptr) convert(to, lanes, count);
  });
  if (!is_direct) transfer.scatter(tensor, dense, dense + states.size * element_bytes);
}

}  // namespace axisfold::cpu
