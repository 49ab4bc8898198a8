#pragma once

// A client of the aclnn calls, for tests. It uses the public headers alone, so the same tests run
// on every back end.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"
#include "aclnn/opdev/op_errno.h"

namespace client {

using Shape = std::vector<std::int64_t>;
using Values = std::vector<long double>;  // Holds every dtype exactly, INT64 too.
using Bytes = std::vector<unsigned char>;

// CANN's numbers, spelt out so that a wrong header cannot pass.
inline constexpr aclnnStatus kNull = 161001;
inline constexpr aclnnStatus kInvalid = 161002;
inline constexpr aclnnStatus kNoKernel = 561003;
inline constexpr aclnnStatus kInnerNull = 561103;

/// Whether the CPU engine serves the calls, which is so unless AXISFOLD_SOC names a chip.
bool on_cpu_engine();
/// Whether calls and messages go through libaxisfold_card, which AXISFOLD_TEST_CARD asks for.
bool on_card_library();
/// Whether `status` says that the chosen chip has no kernel for the call. Never on the CPU engine.
bool lacks_kernel(aclnnStatus status);
/// Within 1 ulp on the CPU engine (4 for DOUBLE); on a chip, within CANN's mixed tolerance.
bool is_close(long double actual, long double exact, aclDataType dtype);

/// The message of the last failure, or "".
std::string take_message();
/// Reads "1,2.5,nan".
Values parse_values(const std::string& text);
std::int64_t size_of(const Shape& shape);

struct Free {
  void operator()(void* address) const { aclrtFree(address); }
};
using DeviceMemory = std::unique_ptr<void, Free>;
/// Filled with a pattern that no test expects as a result. Null for 0 bytes.
DeviceMemory allocate(std::size_t bytes);

struct TensorSpec {
  aclDataType dtype = ACL_FLOAT;
  Shape shape = {};
  Values values = {};  ///< Row-major, repeated as needed. None leaves the pattern.
  Shape strides = {};  ///< None means row-major.
  std::int64_t offset = 0;
  aclFormat format = ACL_FORMAT_ND;
  /// A storage shape to claim in place of the true one. The view is then never read or written.
  std::optional<Shape> claimed_storage = std::nullopt;
};

class Tensor {
 public:
  explicit Tensor(TensorSpec spec);

  [[nodiscard]] const TensorSpec& spec() const { return spec_; }
  [[nodiscard]] aclTensor* handle() const { return handle_.get(); }
  [[nodiscard]] void* storage() const { return storage_.get(); }
  void write(const Values& values);
  [[nodiscard]] Values read() const;
  [[nodiscard]] Bytes bytes() const;
  /// Whether the storage outside the view still holds the pattern.
  [[nodiscard]] bool gaps_are_untouched() const;

 private:
  struct Destroy {
    void operator()(aclTensor* tensor) const { aclDestroyTensor(tensor); }
  };

  [[nodiscard]] std::size_t byte_offset(std::int64_t element) const;

  TensorSpec spec_;
  std::size_t storage_bytes_ = 0;
  DeviceMemory storage_;
  std::unique_ptr<aclTensor, Destroy> handle_;
};

/// Every operator's attributes. Each takes the ones it has.
struct Attributes {
  std::optional<Shape> dim = Shape{};  ///< Absent for a null pointer.
  bool keepdim = false;
  bool unbiased = true;
  bool if_std = false;
  std::int64_t correction = 1;
  aclDataType dtype = ACL_FLOAT;
  float momentum = 0.5F;
  float eps = 1;
};

/// One aclnn call, with its arguments.
class Call {
 public:
  /// `op` is the name without "aclnn", and the tensors are in argument order.
  Call(std::string op, const std::vector<TensorSpec>& specs, Attributes attributes);
  /// From words, as in "Var f32[2,3] values=1,2,4 f32[2] dim=1". A tensor may be followed by
  /// values=, strides=, offset=, format= and storage=. The other keys are those of `Attributes`.
  static Call parse(const std::string& text);

  /// Stage 1, on `handles`.
  aclnnStatus prepare(std::uint64_t* workspace_size, aclOpExecutor** executor) const;
  /// Stage 2.
  aclnnStatus execute(void* workspace, std::uint64_t workspace_size, aclOpExecutor* executor,
                      aclrtStream stream = nullptr) const;
  /// Both, as a client would. Returns the first failure.
  [[nodiscard]] aclnnStatus run() const;

  /// How many of the tensors, at the front, are only read.
  [[nodiscard]] std::size_t input_count() const;
  /// The storage of every tensor.
  [[nodiscard]] std::vector<Bytes> snapshot() const;

  std::string op;
  Attributes attributes;
  std::vector<Tensor> tensors;
  std::vector<aclTensor*> handles;               ///< The tensors', unless a test swaps one.
  std::optional<const aclIntArray*> dim_handle;  ///< If set, used in place of `attributes.dim`.
};

}  // namespace client
