#include "cpu/windows/pass.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/bounds.hpp"

namespace axisfold::cpu::windows {

Finishing::Finishing(const Operands& operands, const Accumulation& accumulation, core::Arena& arena)
    : width_(vector_lanes()),
      states_(*accumulation.algebra, Sink::kRows * width_, arena),
      results_(operands, accumulation, Sink::kRows * width_, arena) {}

Sink Finishing::sink_into(std::byte* values, std::byte* has_value, int64_t lanes) {
  values_ = values;
  has_value_ = has_value;
  lanes_ = std::max(lanes, width_);
  const auto flush = [](void* owner, int64_t lane, int64_t first_row, int64_t count) {
    static_cast<Finishing*>(owner)->flush(lane, first_row, count);
  };
  return {states_.from(0), flush, this};
}

void Finishing::flush(int64_t lane, int64_t first_row, int64_t count) {
  results_.finish(states_.from(0), count * width_);
  const auto place = [&](std::byte* rows, const std::byte* from, int64_t bytes) {
    std::byte* const to = rows + (first_row * lanes_ + lane) * bytes;
    if (lanes_ == width_) return static_cast<void>(std::memcpy(to, from, count * width_ * bytes));
    active_target().copy(bytes, to, from, {count, lanes_ * bytes, width_ * bytes},
                         {width_, bytes, bytes}, 0);
  };
  place(values_, results_.values(), size_of(results_.dtype()));
  if (has_value_ != nullptr) place(has_value_, results_.has_value(), 1);
}

Pass::Pass(const Operands& operands, const Accumulation& accumulation, Kind kind,
           const core::Addresses& addresses, core::Arena& arena)
    : kind(kind),
      addresses(addresses),
      arena(arena),
      operands(operands),
      accumulation(accumulation),
      accumulator(kind == Kind::usual ? *accumulation.usual : *accumulation.scaling),
      loops(*accumulator.windows),
      dtype(element_dtype(accumulator.form)),
      terms(operands, accumulation, accumulator, Terms::Reader::windows),
      result_dtype_(result_dtype()),
      call_{active_target(), operands, addresses,
            terms.checks_magnitudes() || operands.has(kWeights)} {}

DType Pass::result_dtype() const {
  if (!loops.finishes_quickly) return accumulation.algebra->finisher(accumulation.statistic).dtype;
  const DType wanted = operands.signature.result;
  if (!core::is_float(wanted)) return DType::int64;
  return wanted == DType::float32 && element_dtype(accumulator.form) == wanted ? wanted
                                                                               : DType::float64;
}

std::span<Buffers> Pass::make_buffers(int threads, const Sizes& sizes) const {
  const DType result = operands.signature.result;
  const int64_t suffix_bytes = sizes.suffixes * accumulator.sums * call_.target.vector_bytes;
  const std::span all(arena.take<Buffers>(threads), threads);
  for (Buffers& buffers : all) {
    buffers = {
        .staging = terms.make_buffers(sizes.terms, arena),
        .results = arena.take_bytes(sizes.outputs * size_of(result_dtype_)),
        .has_value = operands.has(kHasValue) ? arena.take_bytes(sizes.outputs) : nullptr,
        .spare = arena.take_bytes(result != result_dtype_ ? sizes.outputs * size_of(result) : 0),
        .suffixes = reinterpret_cast<double*>(arena.take_bytes(suffix_bytes)),
        .summaries = {},
        .finishing = nullptr,
        .own = loops.scores ? take_planes(arena, 3, sizes.outputs) : Planes()};
    if (!loops.finishes_quickly) {
      buffers.finishing = &arena.make<Finishing>(operands, accumulation, arena);
    }
    if (sizes.summaries == 0) continue;
    buffers.summaries = take_zeroed_planes(arena, accumulation.algebra->fields, sizes.summaries);
  }
  return all;
}

Rows Pass::stage(const Stager& stager, int64_t first_row, const Buffers& buffers) {
  const Patch& patch = stager.patch();
  TermBuffers to = buffers.staging;
  to.terms.base += first_row * patch.lanes * size_of(dtype);
  stager.mark_edges(dtype, stage_terms(stager, stager.count(), to).base);
  if (form_of_x(accumulator.form) == Form::timed) {
    auto* const steps = to.terms.at<double>(2);
    stager.write_steps(steps, accumulation.rule.factor);
    fade(steps, patch.rows * patch.stretches);
    stager.spread_steps(steps);
  }
  return {to.terms, patch.lanes, terms.intake()};
}

Planes Pass::stage_terms(const Elements& elements, int64_t count, const TermBuffers& to) {
  if (!terms.stage(elements, count, to)) all_ordinary_ = false;
  return to.terms;
}

void Pass::fade(double* steps, int64_t count) const {
  const core::Extent& decay = operands.signature.extent;
  if (!decay.is_timed) return;
  call_.target.terms->fade(reinterpret_cast<std::byte*>(steps), count,
                           core::nearest_double(decay.span), !decay.adjusts);
}

void Pass::merge_lanes(Planes summaries, int64_t count) const {
  for (int64_t half = vector_lanes() / 2; half > 0; half /= 2) {
    loops.merge(summaries, from_entry(summaries, half), count * vector_lanes());
  }
}

Slide Pass::slide_into(const Rows& rows, const Outputs& outputs, const Buffers& buffers) const {
  if (loops.scores) terms.read_whole(outputs, outputs.count(), kX, buffers.own, buffers.own.at(2));
  Slide slide{};
  slide.own = buffers.own;
  slide.rows = rows;
  slide.suffixes = buffers.suffixes;
  slide.statistic = accumulation.statistic;
  slide.arguments = &accumulation.arguments;
  slide.results = buffers.results;
  slide.has_float32_results = result_dtype_ == DType::float32;
  if (buffers.finishing != nullptr) {
    slide.sink = buffers.finishing->sink_into(buffers.results, buffers.has_value, rows.lanes);
  }
  return slide;
}

void Pass::finish_sums(Planes sums, const Outputs& outputs, const Buffers& buffers) const {
  loops.finish(slide_into({{}, 1, {}}, outputs, buffers), sums, outputs.count());
}

void Pass::write(const Outputs& outputs, const Buffers& buffers) const {
  if (operands.address(kOutput, call_.addresses) == nullptr) return;
  if (kind == Kind::mending) {
    // The first pass's finite results are kept, so an element that needs a scale changes no bit of
    // the outputs that do not cover it.
    const std::byte* const earlier = outputs.read(
        kOutput, DType::float64, buffers.staging.terms.base, buffers.staging.scratch.base);
    auto* const results = reinterpret_cast<double*>(buffers.results);
    for (int64_t i = 0, count = outputs.count(); i < count; ++i) {
      double value = 0;
      std::memcpy(&value, earlier + i * sizeof(double), sizeof(double));
      if (std::isfinite(value)) results[i] = value;
    }
  }
  outputs.write(kOutput, result_dtype_, buffers.results, buffers.spare);
  if (buffers.has_value != nullptr) {
    outputs.write(kHasValue, DType::uint8, buffers.has_value, nullptr);
  }
}

/// A count or a truth is never short: it is left as that of no elements.
void Pass::shorten(int64_t first, int64_t count, const Buffers& buffers) const {
  const core::Signature& signature = operands.signature;
  const core::ResultType type = core::type_of(signature.row().results[0]);
  if (type == core::ResultType::count || type == core::ResultType::truth) return;
  // All ones is a NaN in either width.
  auto bits = static_cast<int64_t>(
      core::is_float(signature.result)
          ? -1
          : core::integer_toward(core::Toward::below, signature.extent.fill.value_or(0)));
  const int64_t bytes = size_of(result_dtype_);
  for (int64_t i = first; i < first + count; ++i) {
    std::memcpy(buffers.results + i * bytes, &bits, bytes);
    if (buffers.has_value != nullptr) buffers.has_value[i] = std::byte{0};
  }
}

void Pass::shorten_groupless(const Patch& patch, const Buffers& buffers) const {
  if (!operands.signature.extent.has_groupless) return;
  for (int64_t lane = 0; lane < patch.lines.size * patch.stretches; ++lane) {
    const int64_t start = patch.start + lane % patch.stretches * patch.step;
    for (int64_t row = std::max<int64_t>(operands.sequence->runs().back() - start, 0);
         row < patch.rows; ++row) {
      shorten(row * patch.lanes + lane, 1, buffers);
    }
  }
}

bool Pass::finish(std::span<const Buffers> buffers) const {
  for (const Buffers& each : buffers) {
    if (each.finishing != nullptr && !each.finishing->all_fit()) {
      core::fail_unfit(operands.signature);
    }
  }
  return all_ordinary_;
}

}  // namespace axisfold::cpu::windows
