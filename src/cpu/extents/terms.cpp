#include "cpu/extents/terms.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "cpu/target.hpp"

namespace axisfold::cpu {
namespace {

enum Scratch : int { kSpare, kMask, kExactX, kExactLow = kExactX + 2, kExactHigh = kExactLow + 2 };

void keep(std::byte* plane, const std::byte* found, int64_t bytes) {
  if (found != plane) std::memcpy(plane, found, bytes);
}

}  // namespace

std::string describe_for(const Accumulator& accumulator) {
  constexpr std::array kForms{"narrow", "wide", "paired", "weighted", "general", "graded", "timed"};
  return std::string("terms: ") + kForms.at(static_cast<std::size_t>(form_of_x(accumulator.form))) +
         (has_partner(accumulator.form) ? " pairs" : "") +
         "\nsums: " + std::to_string(accumulator.sums) +
         "\ntarget: " + std::string(active_target().name);
}

Terms::Terms(const Operands& operands, const Accumulation& accumulation,
             const Accumulator& accumulator, Reader reader)
    : kernels_(*active_target().terms),
      operands_(operands),
      rule_(accumulation.rule),
      form_(form_of_x(accumulator.form)),
      term_planes_(planes_of(accumulator.form)),
      source_(element_dtype(form_)),
      // A general accumulator scales a term before it squares it.
      squares_(rule_.map == TermRule::Map::square && form_ != Form::general) {
  const DType x = operands.signature.x();
  const bool for_windows = reader == Reader::windows;
  const bool loops_read_integers = !for_windows && core::is_long_integer(x) && !rule_.has_indices &&
                                   (form_ == Form::paired || form_ == Form::graded);
  const bool is_simple =
      rule_.map == TermRule::Map::none && (term_planes_ == 1 || loops_read_integers);
  // Only a double can be large or small enough to leave the ordinary range.
  const bool has_doubles = x == DType::float64 || operands.signature.partner() == DType::float64;
  if (has_doubles && (for_windows || !is_simple)) {
    ordinary_ = ordinary_range(squares_ ? 2 : accumulator.degree);
  }
  applies_mask_ = operands.has(kWhere) && !(is_simple && reader == Reader::groups_in_full);
  has_gaps_ = for_windows || applies_mask_ || operands.has(kWeights);
  are_elements_ = is_simple && !applies_mask_ && !checks_magnitudes() && !keeps_nan();
  if (are_elements_ && loops_read_integers) source_ = x;
}

bool Terms::keeps_nan() const {
  return has_gaps_ && !rule_.skips_nan && core::is_float(operands_.signature.x());
}

Intake Terms::intake() const {
  // Once a gap of float32 is a double, its last 29 bits are 0.
  constexpr int64_t kLeastGap = -(int64_t{1} << 29);
  if (rule_.skips_nan) {
    return {std::bit_cast<int64_t>(-kInfinity) + 1, true, rule_.flip, rule_.factor, rule_.alpha};
  }
  return {has_gaps_ ? kLeastGap : 0, false, rule_.flip, rule_.factor, rule_.alpha};
}

int Terms::scratch_planes() const {
  if (compares()) return operands_.has(kLow) ? kExactHigh + 2 : kExactLow;
  return operands_.has(kWhere) ? kExactX : kMask;
}

TermBuffers Terms::make_buffers(int64_t elements, core::Arena& arena) const {
  const int64_t pitch = Planes::pitch_for(elements * size_of(element_dtype(form_)));
  const Planes all{arena.take_bytes(planes() * pitch), pitch};
  return {all, all.from(term_planes_)};
}

ExactPlane Terms::read_exactly(const Elements& elements, int64_t count, Operand operand, Planes to,
                               std::byte* spare) const {
  if (!operands_.has(operand)) return {.constant = operand == kLow ? rule_.low : rule_.high};
  const DType dtype = operands_.tensors[operand].dtype;
  if (!core::is_long_integer(dtype)) {
    return {elements.read(operand, DType::float64, to.base, spare)};
  }
  kernels_.split(to.at(0), to.at(1), elements.read(operand, dtype, to.base, spare), count,
                 dtype == DType::int64);
  return {to.at(0), to.at(1)};
}

void Terms::read_whole(const Elements& elements, int64_t count, Operand operand, Planes to,
                       std::byte* spare) const {
  const ExactPlane x = read_exactly(elements, count, operand, to, spare);
  keep(to.base, x.nearest, count * size_of(DType::float64));
  if (x.rest == nullptr) std::fill_n(to.at<double>(1), count, 0);
}

const std::byte* Terms::read_values(const Elements& elements, int64_t count,
                                    const TermBuffers& buffers) const {
  const auto& [terms, scratch] = buffers;
  std::byte* const spare = scratch.at(kSpare);
  if (compares()) {
    const ExactPlane x = read_exactly(elements, count, kX, scratch.from(kExactX), spare);
    const ExactPlane low = read_exactly(elements, count, kLow, scratch.from(kExactLow), spare);
    const ExactPlane high = read_exactly(elements, count, kHigh, scratch.from(kExactHigh), spare);
    kernels_.compare(terms.base, x, low, high, rule_.map == TermRule::Map::inside, count);
    return terms.base;
  }
  if (form_ == Form::paired || form_ == Form::general || form_ == Form::timed) {
    const ExactPlane x = read_exactly(elements, count, kX, terms, spare);
    if (x.rest == nullptr) std::fill_n(terms.at<double>(1), count, 0);
    return x.nearest;
  }
  if (form_ != Form::graded) return elements.read(kX, element_dtype(form_), terms.base, spare);

  if (rule_.map != TermRule::Map::none) return read_ends(elements, count, buffers);

  auto* const positions = terms.at<int64_t>(2);
  if (rule_.has_indices) elements.write_positions(positions);
  for (int64_t i = 0; i < count; ++i) positions[i] = rule_.has_indices ? ~positions[i] : -1;
  const DType dtype = operands_.signature.x();
  const bool is_long = core::is_long_integer(dtype);
  const std::byte* const x = elements.read(kX, is_long ? dtype : DType::float64, terms.base, spare);
  kernels_.grade(terms.at(1), x, count, rule_, is_long);
  if (!is_long) return x;
  std::fill_n(terms.at<double>(0), count, 0);
  return terms.base;
}

const std::byte* Terms::read_ends(const Elements& elements, int64_t count,
                                  const TermBuffers& buffers) const {
  const Planes terms = buffers.terms;
  auto* const grades = terms.at<int64_t>(1);
  const bool seeks_last = rule_.map == TermRule::Map::last;
  elements.write_positions(grades);
  for (int64_t i = 0; i < count; ++i) grades[i] = end_grade(grades[i], seeks_last);
  const DType x = operands_.signature.x();
  const DType integers = x == DType::uint64 ? x : DType::int64;
  const DType dtype = core::is_float(x) ? DType::float64 : integers;
  keep(terms.at(2), elements.read(kX, dtype, terms.at(2), buffers.scratch.at(kSpare)),
       count * size_of(dtype));
  if (core::is_float(x)) return terms.at(2);
  std::fill_n(terms.at<double>(0), count, 0);
  return terms.base;
}

bool Terms::stage_partner(const Elements& elements, int64_t count,
                          const TermBuffers& buffers) const {
  const Planes partner = buffers.terms.from(planes_of(form_));
  std::byte* const spare = buffers.scratch.at(kSpare);
  if (planes_of(form_) > 1) {
    read_whole(elements, count, kPartner, partner, spare);
  } else {
    keep(partner.base, elements.read(kPartner, source_, partner.base, spare),
         count * size_of(source_));
  }
  kernels_.pair(buffers.terms.base, partner.base, source_, count);
  return !checks_magnitudes() || kernels_.check(buffers.terms.base, partner.base, count, ordinary_);
}

bool Terms::stage(const Elements& elements, int64_t count, const TermBuffers& buffers) const {
  const auto& [terms, scratch] = buffers;
  std::byte* const spare = scratch.at(kSpare);
  const int64_t bytes = count * size_of(source_);
  const std::byte* const x = are_elements_ ? elements.read(kX, source_, terms.base, spare)
                                           : read_values(elements, count, buffers);
  if (applies_mask_ || keeps_nan()) {
    const std::byte* const where =
        applies_mask_ ? elements.read(kWhere, DType::boolean, scratch.at(kMask), nullptr) : nullptr;
    kernels_.blank(terms.base, x, source_, count, where, operands_.signature.scalars.inverts_where,
                   keeps_nan());
  } else {
    keep(terms.base, x, bytes);
  }

  bool all_ordinary = term_planes_ == planes_of(form_) || stage_partner(elements, count, buffers);
  std::byte* const weights = terms.at(planes_of(form_) - 1);
  if (operands_.has(kWeights)) {
    keep(weights, elements.read(kWeights, source_, weights, spare), bytes);
    all_ordinary &= kernels_.weigh(terms.base, weights, count,
                                   form_ == Form::weighted ? kOrdinaryWeights : OrdinaryRange());
  } else if (form_ == Form::general) {
    std::fill_n(reinterpret_cast<double*>(weights), count, 1);
  }
  if (checks_magnitudes()) all_ordinary &= kernels_.check(terms.base, terms.base, count, ordinary_);
  if (squares_ || rule_.map == TermRule::Map::magnitude) kernels_.map(terms.base, count, squares_);
  return all_ordinary;
}

}  // namespace axisfold::cpu
