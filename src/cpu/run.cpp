// The driver: it plans a job, claims its memory, and hands its tasks to workers.

#include <algorithm>
#include <atomic>
#include <new>

#include "cpu/buffer.hpp"
#include "cpu/float_environment.hpp"
#include "cpu/job.hpp"
#include "cpu/threads.hpp"
#include "cpu/worker.hpp"

namespace axisfold::cpu {
namespace {

/// The `index`th of `pieces` nearly equal runs of `count` items.
TileRange share(int64_t count, int64_t pieces, int64_t index) {
  if (pieces == 1) return {0, count};
  const int64_t begin = count / pieces * index + std::min(index, count % pieces);
  return {begin, begin + count / pieces + (index < count % pieces ? 1 : 0)};
}

/// Divides a call's memory: each worker with its scratch, then the states of a split's parts.
class Crew {
 public:
  Crew(const Job& job, const plan::Plan& plan, int threads)
      : job_(job),
        plan_(plan),
        size_(std::min<int64_t>(threads, plan.tasks)),
        worker_pitch_(kWorkerBytes + Scratch(job, plan, nullptr).bytes),
        plane_pitch_(Planes::pitch_for(plan.tile_outputs * size_of(job.op->algebra->lane))),
        part_pitch_(job.op->algebra->planes * plane_pitch_),
        parts_(plan.parts > 1 ? plan.tasks : 0) {}

  [[nodiscard]] int64_t bytes() const { return size_ * worker_pitch_ + parts_ * part_pitch_; }

  void use(std::byte* memory) { memory_ = memory; }

  /// Each thread builds its own worker, whose cache lines then stay on its core.
  [[nodiscard]] Worker& worker(int index, bool is_first) const {
    std::byte* slot = memory_ + index * worker_pitch_;
    if (is_first) return *new (slot) Worker(job_, plan_, slot + kWorkerBytes);
    return *std::launder(reinterpret_cast<Worker*>(slot));
  }
  [[nodiscard]] Planes part(int64_t index) const {
    return {memory_ + size_ * worker_pitch_ + index * part_pitch_, plane_pitch_};
  }

 private:
  const Job& job_;
  const plan::Plan& plan_;
  int64_t size_;
  int64_t worker_pitch_;
  int64_t plane_pitch_;
  int64_t part_pitch_;
  int64_t parts_;
  std::byte* memory_ = nullptr;
};

void run_split(const plan::Plan& plan, const Crew& crew, int threads) {
  std::array<std::atomic<bool>, kTuning.max_tasks> settled{};
  // Neighbouring tasks read neighbouring memory.
  const bool terms_outermost = plan.fused.storage[0].reduced;
  parallel_for(plan.tasks, threads, [&](int64_t task, int worker, bool is_first) {
    const int64_t output_tile = terms_outermost ? task % plan.output_tiles : task / plan.parts;
    const int64_t part = terms_outermost ? task / plan.output_tiles : task % plan.parts;
    crew.worker(worker, is_first)
        .reduce(output_tile, share(plan.term_tiles, plan.parts, part),
                crew.part(output_tile * plan.parts + part), &settled[output_tile]);
  });
  parallel_for(plan.output_tiles, threads, [&](int64_t output_tile, int worker, bool is_first) {
    // The caller is always worker 0, and has just used it.
    crew.worker(worker, is_first && worker != 0)
        .merge_parts(output_tile, crew.part(output_tile * plan.parts));
  });
}

void run_with(const Job& job, const plan::Plan& plan, const Crew& crew, int threads) {
  if (plan.parts == 1) {
    return parallel_for(plan.tasks, threads, [&](int64_t task, int worker, bool is_first) {
      Worker& own = crew.worker(worker, is_first);
      const TileRange tiles = share(plan.output_tiles, plan.tasks, task);
      for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) own.reduce_whole(tile);
    });
  }
  // An answer in the first tile is found sooner than a thread wakes.
  const bool worth_probing = job.op->algebra->settled != nullptr && plan.output_tiles == 1 &&
                             plan.term_tiles >= kMinTilesToProbe;
  if (!worth_probing || !crew.worker(0, true).probe()) run_split(plan, crew, threads);
}

/// With no terms, every output is the identity's result.
void fill_outputs(const Job& job, const plan::Plan& plan) {
  const DefaultFloatEnvironment environment;
  const Algebra& algebra = *job.op->algebra;
  Buffer memory((algebra.planes + 2) * kMaxVectorBytes);
  const Planes state{memory.data(), kMaxVectorBytes};
  std::byte* result = state.at(algebra.planes);
  algebra.clear(state, 1);
  for (int i = 0; i < kMaxResults; ++i) {
    const MutableView* output = job.outputs[i];
    if (output == nullptr) continue;
    algebra.finish(state, 1, job.arguments, i, result);
    Transfer fill;
    fill.reset(active_target(), Transfer::Direction::scatter, output->dtype(), output->byte_order(),
               algebra.lane);
    for (const core::Axis& axis : plan.fused.axes()) {
      if (!axis.reduced) fill.add_axis(axis.size, axis.stride[kFirstOutput + i], 0);
    }
    fill.prepare(1);
    fill.scatter(static_cast<std::byte*>(output->data()) + plan.fused.offset[kFirstOutput + i],
                 result, state.at(algebra.planes + 1));
  }
}

}  // namespace

plan::Plan make_plan(const Job& job, const plan::Tuning& tuning) {
  const Operator& op = *job.op;
  plan::Needs needs{.input_bytes = size_of(job.input->dtype()),
                    .element_bytes = size_of(op.source[0]),
                    .staged_bytes = size_of(op.source[0]),
                    .lane_bytes = op.lane_bytes,
                    .work_bytes = op.is_light ? size_of(op.source[0]) : op.lane_bytes,
                    .lanes = active_target().vector_bytes / op.lane_bytes,
                    .state_bytes = op.algebra->planes * size_of(op.algebra->lane),
                    .max_terms = op.max_terms,
                    .max_chain = op.max_chain,
                    .work_planes = op.work_planes,
                    .rereads = op.rereads,
                    .converts = false,
                    .two_inputs = op.inputs == 2};
  std::array<const Dims*, core::kMaxOperands> strides{};
  const std::array<const View*, 2> inputs{job.input, job.second_input};
  for (int i = 0; i < op.inputs; ++i) {
    const View& input = *inputs[i];
    strides[i] = &input.byte_strides();
    needs.converts |=
        !reads_as(input.dtype(), op.source[i]) || input.byte_order() != std::endian::native;
    needs.staged_bytes = std::max(needs.staged_bytes, size_of(input.dtype()));
  }
  std::array<Dims, core::kMaxOperands> spread;
  const auto add_per_output = [&](int operand, const Dims& given) {
    spread[operand] = core::spread_strides(given, job.input->rank(), job.reduced);
    strides[operand] = &spread[operand];
  };
  if (job.parameter != nullptr) add_per_output(kParameter, job.parameter->byte_strides());
  for (int i = 0; i < kMaxResults; ++i) {
    if (job.outputs[i] != nullptr) add_per_output(kFirstOutput + i, job.outputs[i]->byte_strides());
  }
  return {job.input->shape(), job.reduced, strides, needs, tuning};
}

void run(const Job& job, const plan::Plan& plan) {
  if (plan.fused.outputs == 0) return;
  if (plan.fused.terms == 0) {
    if (job.state_pitch == 0) fill_outputs(job, plan);
    return;
  }
  const int threads = plan.tasks > 1 ? thread_count() : 1;
  Crew crew(job, plan, threads);
  Buffer memory(crew.bytes());
  crew.use(memory.data());
  run_with(job, plan, crew, threads);
}

int64_t memory_needed(const Job& job, const plan::Plan& plan, int threads) {
  return Crew(job, plan, threads).bytes();
}

void run(const Job& job, const plan::Plan& plan, int threads, std::byte* memory) {
  Crew crew(job, plan, threads);
  crew.use(memory);
  run_with(job, plan, crew, threads);
}

}  // namespace axisfold::cpu
