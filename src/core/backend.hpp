#pragma once

// The seam between the checks and a device. A call is three steps: check (`Problem`), plan
// (`Backend::prepare`) and run (`Prepared::run`).

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "core/arena.hpp"
#include "core/problem.hpp"

namespace axisfold::core {

inline constexpr int kMaxStateFields = 24;

/// The unfinished states of all outputs: a plane for each field, in row-major order. Which fields a
/// state has is the back end's choice.
struct StatePlanes {
  std::array<std::byte*, kMaxStateFields> fields;
  std::int64_t size;  ///< The number of outputs.
  /// A field may be *shared*: every output has the same value in it. It then has no plane, and
  /// these are that value's bits. Nothing writes them but the owner.
  std::array<std::uint64_t, kMaxStateFields> shared;
};

/// What the caller lends to one run, beside the operands.
struct Resources {
  /// Host memory. A run takes what it turns out to need, which may depend on the data.
  Arena& scratch;
  /// Device memory of at least `Prepared::workspace_bytes`, with any alignment and any contents.
  std::span<std::byte> workspace = {};
  /// The device's queue, or null for its default one. The CPU has no queue.
  void* stream = nullptr;
  /// Where a problem whose destination is a state puts it. Null for any other problem.
  const StatePlanes* states = nullptr;
  /// The terms are merged into `states`, and do not replace them. Such a run never stops halfway.
  bool merges = false;
  /// For an extent that is swept: where the run starts. It is replaced by where the run ends.
  Carry* carry = nullptr;
};

/// A problem that a back end has planned. It is immutable, and refers to none of the problem's
/// views, so it serves any operands of the same layouts, on several threads at once.
class Prepared {
 public:
  /// A device cannot allocate while its work is queued, so it asks for its memory beforehand. The
  /// CPU asks for none, and draws on `Resources::scratch`.
  [[nodiscard]] virtual std::int64_t workspace_bytes() const { return 0; }
  /// Takes all its memory before it writes anything. On return, the CPU has finished, but a
  /// device's work may still be waiting on the stream.
  virtual void run(const Addresses& addresses, const Resources& resources) const = 0;
  /// The plan as text, for `explain`.
  [[nodiscard]] virtual std::string describe() const = 0;

 protected:
  ~Prepared() = default;
};

class Backend {
 public:
  /// The result lives in `arena`. For a problem that this back end cannot run, it throws an error
  /// that names the operator, operand or dtype that it lacks.
  virtual const Prepared& prepare(const Problem& problem, Arena& arena) const = 0;

 protected:
  ~Backend() = default;
};

}  // namespace axisfold::core
