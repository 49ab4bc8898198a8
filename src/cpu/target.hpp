#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <vector>

#include "cpu/extents/accumulation.hpp"
#include "cpu/kernel.hpp"

namespace axisfold::cpu {

/// One axis of a copy, with strides in bytes.
struct CopyAxis {
  int64_t size;
  int64_t to;
  int64_t from;
};

/// Batch norm's elementwise pass (api/batch_norm.hpp) on row-major [outer, channels, inner].
struct Affine {
  DType dtype;
  int64_t outer;
  int64_t channels;
  int64_t inner;
  const std::byte* x;
  const std::byte* dy;  ///< Null in the forward pass.
  const std::byte* coefficients;
  std::byte* out;
};

/// A dense run of ((x * scale - origin) - offset) * factor.
struct Rescaling {
  DType source;  ///< float32, float64, int64 or uint64. Only float64 has a scale.
  DType result;  ///< float32 or float64.
  int64_t count;
  const std::byte* x;
  std::array<const std::byte*, 4> coefficients;  ///< Doubles, in the order above.
  bool are_constant;                             ///< One of each serves the whole run.
  std::byte* out;
};

/// The last step of gather-stats, in place, on arrays that are padded to whole vectors.
struct GatheredSums {
  int64_t channels;
  double samples;
  double momentum;
  double eps;
  double* sums;     ///< They become the means.
  double* squares;  ///< They become the inverse deviations.
  double* running_mean;
  double* running_var;
};

using Convert = void (*)(std::byte* to, const std::byte* from, int64_t count);

struct GroupKernels;
struct OrderKernels;

/// Everything that is compiled for one instruction set.
struct Target {
  std::string_view name;
  int64_t vector_bytes;
  /// A transposition prefetches `ahead` bytes past what it reads, unless that is 0.
  void (*copy)(int64_t element_bytes, std::byte* to, const std::byte* from, CopyAxis outer,
               CopyAxis inner, int64_t ahead);
  void (*swap_bytes)(int64_t element_bytes, std::byte* data, int64_t count);
  /// Exact where `to` can hold the value. Otherwise floats round once, to even, and integers wrap.
  Convert (*converter)(DType to, DType from);
  /// Lines from `first` up to `last`, each of `inner` elements or, if that is 1, of `channels`.
  void (*affine)(const Affine& job, int64_t first, int64_t last);
  void (*rescale)(const Rescaling& run);
  void (*finish_gathered)(const GatheredSums& gathered);
  /// Adds the screens for those of the call's inputs that the kernel does not read itself.
  void (*add_screens)(const Signature& signature, Choice& choice);
  /// For each row of the operator table, the function that the row names.
  std::array<Choice (*)(const Signature&), core::kOperators.size()> choosers;
  /// The same for a call with an extent and one result.
  std::array<Accumulation (*)(const Signature&), core::kOperators.size()> accumulators;
  const TermKernels* terms;
  const GroupKernels* groups;
  const OrderKernels* order;

  [[nodiscard]] Choice choose(const Signature& signature) const {
    Choice choice = choosers[static_cast<std::size_t>(signature.op)](signature);
    if (signature.has(Role::other_part) || signature.has(Role::weights)) {
      add_screens(signature, choice);
    }
    return choice;
  }
  [[nodiscard]] Accumulation accumulate(const Signature& signature) const {
    return accumulators[static_cast<std::size_t>(signature.op)](signature);
  }
};

/// Those of the build that this CPU runs, best first.
std::vector<const Target*> runnable_targets();

/// The best of those, or the one that AXISFOLD_TARGET names.
const Target& active_target();

}  // namespace axisfold::cpu
