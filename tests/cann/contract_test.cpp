// The interface's errors and edge cases, one to a row. `Call::parse` gives the notation.

#include <gtest/gtest.h>

#include <cmath>

#include "cann/client.hpp"

namespace client {
namespace {

struct Refusal {
  const char* call;
  aclnnStatus status;
  const char* message;  // A part of it.
};

constexpr Refusal kRefusals[] = {
    // Views
    {"Var f32[2,3] storage=5 f32[]", kInvalid,
     "self with shape [2, 3], strides [3, 1] and offset 0 overruns its storage of shape [5]"},
    {"Var f32[2,3] offset=1 storage=2,3 f32[]", kInvalid, "offset 1 overruns"},
    {"Var f32[2,3] strides=4,1 storage=2,3 f32[]", kInvalid, "strides [4, 1]"},
    {"Var f32[2,3] f32[2] strides=2 storage=2 dim=1", kInvalid, "out with shape [2]"},
    {"Var f32[2,3] strides=3,-1 offset=2 storage=6 f32[]", kInvalid, "negative stride in [3, -1]"},
    {"Var f32[2,3] offset=-1 storage=6 f32[]", kInvalid, "self has the negative offset -1"},
    {"Var f32[2,-3] storage=6 f32[]", kInvalid, "negative size in shape [2, -3]"},
    {"Var f32[2,3] storage=-6 f32[]", kInvalid, "negative size in storage shape [-6]"},
    {"Var f32[4294967296,4294967296] strides=0,0 storage=1 f32[]", kInvalid, "overflows"},
    {"Var f32[4294967296,0,4294967296] storage=1 f32[]", kInvalid, "overflows"},
    {"Var f32[3] strides=9223372036854775807 storage= f32[]", kInvalid, "overflows"},
    {"Var f32[65] storage=65 f32[]", kInvalid,
     "needs 260 bytes, but its allocation ends after 256"},
    {"Var f32[2,3] f32[2] strides=0 dim=1", kInvalid, "out overlaps itself"},
    // Null dim
    {"All bool[2] bool[] dim=null", kNull, "dim is null"},
    {"Any bool[2] bool[] dim=null", kNull, "dim is null"},
    {"Mean f32[2] f32[] dim=null", kNull, "dim is null"},
    {"ReduceStdV2Update f32[2] f32[2] f32[] dim=null", kNull, "dim is null"},
    {"All c64[2] bool[7] dim=null", kNull, "dim is null"},
    // Axes
    {"All bool[2,3] bool[2] dim=2", kInvalid,
     "dim holds 2, but the axes of self with shape [2, 3] run from -2 to 1"},
    {"Any bool[2,3] bool[2] dim=-3", kInvalid, "dim holds -3"},
    {"ReduceAll bool[2,3] bool[2] dim=2", kInvalid, "dim holds 2"},
    {"Mean f32[2,3] f32[2] dim=4294967297", kInvalid, "dim holds 4294967297"},
    {"Var f32[] f32[] dim=1", kInvalid, "run from -1 to 0"},
    {"Std f32[2,3] f32[2] dim=-9223372036854775808", kInvalid, "dim holds -9223372036854775808"},
    {"ReduceStdV2Update f32[2] f32[2] f32[] dim=1", kInvalid, "dim holds 1"},
    {"All bool[2,3] bool[2] dim=1,-1", kInvalid, "dim holds -1, which repeats axis 1"},
    {"Mean f32[2,3] f32[2] dim=1,1", kInvalid, "repeats axis 1"},
    {"Var f32[2,3] f32[2] dim=1,-1", kInvalid, "repeats axis 1"},
    {"VarCorrection f32[2,3] f32[2] dim=1,1", kInvalid, "repeats axis 1"},
    {"VarMean f32[2,3] f32[2] f32[2] dim=1,1", kInvalid, "repeats axis 1"},
    {"Std f32[2,3] f32[2] dim=1,1", kInvalid, "repeats axis 1"},
    {"StdMeanCorrection f32[2,3] f32[2] f32[2] dim=1,1", kInvalid, "repeats axis 1"},
    // Rank
    {"All bool[1,1,1,1,1,1,1,1,2] bool[]", kInvalid, "self has rank 9, past the limit of 8"},
    {"Any bool[2] bool[1,1,1,1,1,1,1,1,1]", kInvalid, "out has rank 9"},
    {"Mean f32[1,1,1,1,1,1,1,1,2] f32[]", kInvalid, "self has rank 9"},
    {"Var f32[1,1,1,1,1,1,1,1,2] f32[]", kInvalid, "self has rank 9"},
    {"ReduceStdV2Update f32[1,1,1,1,1,1,1,1,2] f32[1,1,1,1,1,1,1,1,2] f32[]", kInvalid,
     "x has rank 9"},
    {"ReduceAll bool[2,2,2,2,2,2,2,2,2] bool[2,2,2,2] dim=0,2,4,6,8", kInvalid,
     "rank 9 after merging"},
    // Output shapes
    {"All bool[2,3] bool[3] dim=1", kInvalid, "out has shape [3], but must have shape [2]"},
    {"All bool[2,3] bool[2] dim=1 keepdim=1", kInvalid, "must have shape [2, 1]"},
    {"All bool[2,3] bool[1,1]", kInvalid, "must have shape []"},
    {"All bool[3,0] bool[2] dim=1", kInvalid, "must have shape [3]"},
    {"Any bool[2,3] bool[2,1] dim=1", kInvalid, "must have shape [2]"},
    {"ReduceAll bool[2,4,5,2] bool[2,5] dim=2,3", kInvalid, "must have shape [2, 4]"},
    {"Mean f32[2,3] f32[2]", kInvalid, "must have shape []"},
    {"Var f32[2,3] f32[1,1]", kInvalid, "must have shape []"},
    {"VarCorrection f32[2,3] f32[2,1] dim=1", kInvalid, "must have shape [2]"},
    {"VarMean f32[2,3] f32[2] f32[3] dim=1", kInvalid, "meanOut has shape [3]"},
    {"Std f32[2,3] f32[1,1] dim=0,1", kInvalid, "must have shape []"},
    {"Std f32[2,3] f32[2]", kInvalid, "must have shape []"},
    {"StdMeanCorrection f32[2,3] f32[3] f32[2] dim=1", kInvalid, "stdOut has shape [3]"},
    {"ReduceStdV2Update f32[2,3] f32[2,3] f32[3] dim=1", kInvalid, "out has shape [3]"},
    // Dtypes
    {"All u16[2] bool[]", kInvalid, "self is ACL_UINT16, but must be one of ACL_BOOL, ACL_INT8"},
    {"All 5[2] storage=2 bool[]", kInvalid, "self is 5"},
    {"All i8[2] i8[]", kInvalid, "out is ACL_INT8"},
    {"Any c64[2] bool[]", kInvalid, "self is ACL_COMPLEX64"},
    {"Any f32[2] f32[]", kInvalid, "out is ACL_FLOAT"},
    {"ReduceAll u8[2] u8[]", kInvalid, "self is ACL_UINT8"},
    {"ReduceAll i8[2] bool[]", kInvalid, "out is ACL_BOOL, but must be ACL_INT8 like self"},
    {"Var f64[2] f32[]", kInvalid, "self is ACL_DOUBLE"},
    {"VarCorrection f32[2] i32[]", kInvalid, "out is ACL_INT32"},
    {"VarMean f32[2] f32[] f64[]", kInvalid, "meanOut is ACL_DOUBLE"},
    {"Std i32[2] f32[]", kInvalid, "self is ACL_INT32"},
    {"StdMeanCorrection f32[2] bool[] f32[]", kInvalid, "stdOut is ACL_BOOL"},
    {"Mean bool[2] f32[]", kInvalid, "self is ACL_BOOL"},
    {"Mean c64[2] c64[] dtype=c64", kInvalid, "self is ACL_COMPLEX64"},
    {"Mean c128[2] f32[]", kInvalid, "self is ACL_COMPLEX128"},
    {"Mean f32[0] c64[]", kInvalid, "out is ACL_COMPLEX64"},
    {"Mean f32[2] f32[] dtype=c64", kInvalid, "dtype is ACL_COMPLEX64"},
    {"Mean f32[2] f32[] dtype=-1", kInvalid, "dtype is ACL_DT_UNDEFINED"},
    {"Mean f32[2] i32[] dtype=i32", kInvalid,
     "self is ACL_FLOAT, which cannot be cast to the ACL_INT32"},
    {"Mean i32[2] i32[] dtype=f32", kInvalid, "dtype is ACL_FLOAT, which cannot be cast"},
    // Private formats
    {"All bool[2] format=29 bool[]", kInvalid, "self has the private format 29"},
    {"All bool[2] bool[] format=3", kInvalid, "out has the private format 3"},
    {"ReduceStdV2Update f32[2] f32[2] format=4 f32[]", kInvalid, "mean has the private format 4"},
    {"GatherStats f32[2,3] f32[2,3] i32[2] f32[3] format=33 f32[3] f32[3] f32[3]", kInvalid,
     "mean has the private format 33"},
    // ReduceStdV2Update
    {"ReduceStdV2Update f64[2] f64[2] f64[]", kInvalid, "x is ACL_DOUBLE"},
    {"ReduceStdV2Update f16[2] f32[2] f16[]", kInvalid,
     "mean is ACL_FLOAT, but must be ACL_FLOAT16"},
    {"ReduceStdV2Update f16[2] f16[2] f32[]", kInvalid, "out is ACL_FLOAT"},
    {"ReduceStdV2Update f32[2,3] f32[2,1] f32[2] dim=1", kInvalid, "mean has shape [2, 1]"},
    {"ReduceStdV2Update f32[4] f32[4] f32[] correction=2", kInvalid, "correction = 2"},
    {"ReduceStdV2Update f32[4] f32[4] f32[] correction=-1 unbiased=0", kInvalid, "correction = -1"},
    // SyncBatchNormGatherStats
    {"GatherStats f64[2,3] f32[2,3] i32[2] f32[3] f32[3] f32[3] f32[3]", kInvalid,
     "totalSum is ACL_DOUBLE"},
    {"GatherStats f32[2,3] f16[2,3] i32[2] f32[3] f32[3] f32[3] f32[3]", kInvalid,
     "totalSquareSum is ACL_FLOAT16"},
    {"GatherStats f32[2,3] f32[2,3] i64[2] f32[3] f32[3] f32[3] f32[3]", kInvalid,
     "sampleCount is ACL_INT64"},
    {"GatherStats f32[2,3] f32[2,3] i32[2] f16[3] f32[3] f32[3] f32[3]", kInvalid,
     "mean is ACL_FLOAT16"},
    {"GatherStats f32[2,3] f32[2,3] i32[2] f32[3] bf16[3] f32[3] f32[3]", kInvalid,
     "variance is ACL_BF16"},
    {"GatherStats f32[2,3] f32[2,3] i32[2] f32[3] f32[3] f64[3] f64[3]", kInvalid,
     "batchMean is ACL_DOUBLE"},
    {"GatherStats f32[2,3] f32[2,3] i32[2] f32[3] f32[3] f32[3] f16[3]", kInvalid,
     "batchInvstd is ACL_FLOAT16"},
    {"GatherStats f32[3] f32[2,3] i32[2] f32[3] f32[3] f32[3] f32[3]", kInvalid,
     "totalSum has shape [3]"},
    {"GatherStats f32[0,3] f32[0,3] i32[0] f32[3] f32[3] f32[3] f32[3]", kInvalid,
     "totalSum has shape [0, 3]"},
    {"GatherStats f32[2,3] f32[3,2] i32[2] f32[3] f32[3] f32[3] f32[3]", kInvalid,
     "totalSquareSum has shape [3, 2]"},
    {"GatherStats f32[2,3] f32[2,3] i32[3] f32[3] f32[3] f32[3] f32[3]", kInvalid,
     "sampleCount has shape [3]"},
    {"GatherStats f32[2,3] f32[2,3] i32[2] f32[1,3] f32[3] f32[3] f32[3]", kInvalid,
     "mean has shape [1, 3]"},
    {"GatherStats f32[2,3] f32[2,3] i32[2] f32[3] f32[2] f32[3] f32[3]", kInvalid,
     "variance has shape [2]"},
    {"GatherStats f32[2,3] f32[2,3] i32[2] f32[3] f32[3] f32[] f32[3]", kInvalid,
     "batchMean has shape []"},
    {"GatherStats f32[2,3] f32[2,3] i32[2] f32[3] f32[3] f32[3] f32[4]", kInvalid,
     "batchInvstd has shape [4]"},
    {"GatherStats f32[2,3] f32[2,3] i32[2] f32[3] f32[3] f32[3] f32[3] eps=0", kInvalid, "eps = 0"},
    {"GatherStats f32[2,3] f32[2,3] i32[2] f32[3] f32[3] f32[3] f32[3] eps=nan", kInvalid,
     "eps = nan"},
    {"GatherStats f32[2,3] f32[2,3] i32[2] f32[3] f32[3] f32[3] f32[3] momentum=-0.1", kInvalid,
     "momentum = -0.1"},
    {"GatherStats f32[2,3] f32[2,3] i32[2] f32[3] f32[3] f32[3] f32[3] momentum=1.5", kInvalid,
     "momentum = 1.5"},
    {"GatherStats f32[2,3] f32[2,3] i32[2] f32[3] f32[3] f32[3] f32[3] momentum=nan", kInvalid,
     "momentum = nan"},
    {"GatherStats f32[2,3] f32[2,3] i32[2] f32[3] f32[3] f16[3] f16[3] strides=0", kInvalid,
     "batchInvstd overlaps itself"},
};

/// Only the stand-in runtime's own calls know where an allocation ends.
bool needs_the_stand_in(const Refusal& row) {
  return on_card_library() &&
         std::string(row.message).find("its allocation ends") != std::string::npos;
}

TEST(Contract, RefusesByNameAndChangesNothing) {
  for (const Refusal& row : kRefusals) {
    SCOPED_TRACE(row.call);
    if (needs_the_stand_in(row)) continue;
    const Call call = Call::parse(row.call);
    const std::vector<Bytes> before = call.snapshot();
    const aclnnStatus status = call.run();
    if (lacks_kernel(status)) continue;
    EXPECT_EQ(status, row.status);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, row.message, take_message());
    EXPECT_TRUE(call.snapshot() == before);
  }
}

struct Edge {
  const char* call;
  const char* outputs;  // The values of each, with a semicolon between two.
};

constexpr Edge kEdges[] = {
    // An empty or null dim means every axis; a result of one element may be [] or [1].
    {"All bool[2,2] values=1,1,1,0 bool[]", "0"},
    {"All bool[2,2] values=1 bool[1]", "1"},
    {"Any bool[2,2] values=0,0,0,1 u8[1,1] keepdim=1", "1"},
    {"ReduceAll bool[2,2] values=1,1,1,0 bool[1] dim=null", "0"},
    {"ReduceAll i8[2,2] values=-128,127,2,-1 i8[]", "1"},
    {"ReduceAll bool[2,2] values=1 bool[1] keepdim=1", "1"},
    {"Mean f32[2,3] values=1,2,3,2,4,6 f32[1]", "3"},
    {"Var f32[2,3] values=1,2,3,2,4,6 f32[] dim=null", "3.2"},
    {"VarCorrection f32[2,3] values=1,2,3,2,4,6 f32[1] dim=null", "3.2"},
    {"VarMean f32[2,3] values=1,2,3,2,4,6 f32[] f32[1] dim=null", "3.2; 3"},
    {"ReduceStdV2Update f32[2,2] values=1,3 f32[2,2] values=2 f32[1] unbiased=0", "1"},
    // Looser shape checks
    {"Any bool[2,3] values=0 bool[1,1,1] dim=0,1", "0"},
    {"Mean f32[2,3] values=1,2,3,2,4,6 f32[1,1,1] dim=0,1", "3"},
    {"Std f32[3] values=1,3,5 f32[1,1] dim=null", "2"},
    {"StdMeanCorrection f32[3] values=1,3,5 f32[1,1] f32[]", "2; 3"},
    {"Any bool[3,0] bool[2,2] dim=1", "0,0,0,0"},
    {"Mean f32[0,3] f32[2] dim=1", "nan,nan"},
    {"Mean f32[0] f32[0,2]", ""},
    // Rank 0 counts as rank 1.
    {"All f32[] values=2 bool[] dim=0", "1"},
    {"Any i64[] values=0 bool[] dim=-1 keepdim=1", "0"},
    {"ReduceAll bool[] values=1 bool[1] dim=0", "1"},
    {"Mean f32[] values=7 f32[] dim=-1", "7"},
    {"VarMean f32[] values=7 f32[] f32[] dim=0 correction=0", "0; 7"},
    {"ReduceStdV2Update f32[] values=7 f32[] values=4 f32[] unbiased=0", "9"},
    // Merged duplicates, and ReduceAll's limit on rank
    {"Any bool[2,2] values=0,0,0,1 bool[2] dim=1,-1", "0,1"},
    {"ReduceAll bool[2,2] values=1,1,0,1 bool[2] dim=1,1,-1", "1,0"},
    {"ReduceStdV2Update f32[2] values=1,3 f32[2] values=2 f32[] dim=0,-1", "2"},
    {"ReduceAll bool[2,2,2,2,2,2,2,2,2,2] values=1,0 bool[2] dim=0,1,2,3,4,5,6,7,8", "1,0"},
    // Formats that are ordinary, or that the call does not look at
    {"All bool[1,2,1,1] values=1 format=0 bool[] format=-1", "1"},
    {"Any bool[2] values=1 format=29 bool[]", "1"},
    {"Var f32[2] values=1,3 format=29 f32[]", "2"},
    // Truth
    {"All f32[3] values=nan,1e-45,-inf bool[]", "1"},
    {"Any f32[2] values=-0.0,0 bool[]", "0"},
    {"Any f16[2] values=-0.0,nan bool[]", "1"},
    {"All bool[3] values=2,4,128 bool[]", "1"},
    {"ReduceAll bool[3] values=2,4,128 bool[]", "1"},
    {"All i64[2] values=4294967296,-9223372036854775808 u8[]", "1"},
    // Empty input
    {"All bool[3,0] bool[3] dim=1", "1,1,1"},
    {"Any f32[3,0] bool[3] dim=1", "0,0,0"},
    {"ReduceAll i8[3,0] i8[3] dim=1", "1,1,1"},
    {"ReduceAll bool[0] bool[1]", "1"},
    {"Mean f32[2,0] f16[2] dim=1", "nan,nan"},
    {"Mean i32[2,0] f32[2] dim=1 dtype=i32", "nan,nan"},
    {"Mean i32[2,0] i32[2] dim=1 dtype=i32", "0,0"},
    {"Var f32[2,0] f32[2] dim=1 unbiased=0", "nan,nan"},
    {"VarCorrection f32[0] f32[] correction=-1", "nan"},
    {"VarMean f32[0,2] f32[2] f32[2] dim=0", "nan,nan; nan,nan"},
    {"Std bf16[0] f16[]", "nan"},
    {"StdMeanCorrection f32[0] f32[] f32[]", "nan; nan"},
    {"ReduceStdV2Update f32[2,0] f32[2,0] f32[2] dim=1", "0,0"},
    {"ReduceStdV2Update f16[0] f16[0] f16[] if_std=1 unbiased=0", "0"},
    // Empty output
    {"All bool[0,3] bool[0] dim=1", ""},
    {"Any bool[0,3] bool[0] dim=1", ""},
    {"ReduceAll bool[0,3] bool[0,1] dim=1 keepdim=1", ""},
    {"Mean f32[0,3] f32[0] dim=1", ""},
    {"VarMean f32[0,3] f32[0] f32[0] dim=1", ";"},
    {"ReduceStdV2Update f32[0,3] f32[0,3] f32[0] dim=1", ""},
    {"GatherStats f32[2,0] f32[2,0] i32[2] values=1 f32[0] f32[0] f32[0] f32[0]", ";;;"},
    // The count against the correction
    {"Var f32[2,1] values=5 f32[2] dim=1", "nan,nan"},
    {"Var f32[2,1] values=5 f32[2] dim=1 unbiased=0", "0,0"},
    {"VarCorrection f32[1] values=5 f32[] correction=3", "nan"},
    {"Std f32[1] values=5 f32[]", "nan"},
    {"VarMean f32[1] values=5 f32[] f32[]", "nan; 5"},
    {"VarCorrection f32[3,2] values=1,4,4,4,nan,1 f32[3] dim=1 correction=2", "inf,inf,inf"},
    {"Std f16[2] values=4 bf16[] correction=9223372036854775807", "inf"},
    {"VarMean f32[2] values=4 f32[] f32[] correction=2", "inf; 4"},
    {"StdMeanCorrection f32[2] values=1,4 f32[] f32[] correction=3", "inf; 2.5"},
    {"VarCorrection f32[4] values=1,3 f32[] correction=3", "4"},
    {"VarCorrection f32[2] values=1,3 f32[] correction=-2", "0.5"},
    // Special values, and intermediates that the output's dtype could not hold
    {"VarMean f32[2,2] values=1,nan,1,3 f32[2] f32[2] dim=1", "nan,2; nan,2"},
    {"Std f16[2] values=-300,300 f16[] correction=0", "300"},
    {"Var f16[2] values=2048,2050 f32[]", "2"},
    {"VarMean bf16[2] values=256,258 f32[] f32[]", "2; 257"},
    // ReduceStdV2Update takes the mean as given, element by element.
    {"ReduceStdV2Update f32[3] values=1,2,3 f32[3] values=0,0,1 f32[]", "4.5"},
    {"ReduceStdV2Update f32[3] values=1,2,3 f32[3] values=0,0,1 f32[] correction=0", "3"},
    {"ReduceStdV2Update f32[3] values=1,2,3 f32[3] values=0,0,1 f32[] unbiased=0", "3"},
    {"ReduceStdV2Update f32[2] values=3,4 f32[2] values=0 strides=0 f32[] if_std=1", "5"},
    {"ReduceStdV2Update f32[1] values=3 f32[1] values=1 f32[]", "nan"},
    {"ReduceStdV2Update f16[2] values=300 f16[2] values=0 f16[] if_std=1 unbiased=0", "300"},
    // Mean casts to dtype, averages, and casts to out.
    {"Mean f32[2] values=2049,2049 f32[] dtype=f16", "2048"},
    {"Mean f32[2] values=1e5,-1 f32[] dtype=f16", "inf"},
    {"Mean f16[2] values=2048,2050 f32[] dtype=f16", "2048"},
    {"Mean f16[2] values=2048,2050 f32[] dtype=f32", "2049"},
    {"Mean i8[2] values=127,126 f64[] dtype=f64", "126.5"},
    {"Mean i8[2,2] values=127,126,-128,-127 i8[2] dim=1 dtype=i8", "126,-127"},
    {"Mean i32[2] values=1,2 f32[] dtype=i32", "1"},
    {"Mean i32[2] values=257,259 i32[] dtype=u8", "2"},
    {"Mean i8[2] values=-1,1 i16[] dtype=u8", "128"},
    {"Mean i64[3] values=9223372036854775807,9223372036854775806,9223372036854775804 i64[] "
     "dtype=i64",
     "9223372036854775805"},
    {"Mean i64[3] values=-9223372036854775808,-9223372036854775808,-9223372036854775807 i64[] "
     "dtype=i64",
     "-9223372036854775807"},
    // GatherStats: running mean; running variance; batch mean; inverse deviation.
    // Momentum is 0.5 and eps 1, unless a row says otherwise.
    {"GatherStats f32[2,1] values=2,6 f32[2,1] values=10,18 i32[2] values=1,3 f32[1] values=4 "
     "f32[1] values=8 f32[1] f32[1]",
     "3; 6; 2; 0.5"},
    {"GatherStats f32[2,1] values=2,6 f32[2,1] values=10,18 i32[2] values=1,3 f32[1] values=4 "
     "f32[1] values=8 f32[1] f32[1] momentum=0",
     "4; 8; 2; 0.5"},
    {"GatherStats f32[2,1] values=2,6 f32[2,1] values=10,18 i32[2] values=1,3 f32[1] values=4 "
     "f32[1] values=8 f32[1] f32[1] momentum=1",
     "2; 4; 2; 0.5"},
    {"GatherStats f16[2,1] values=2,6 f16[2,1] values=10,18 f16[2] values=1,3 f16[1] values=4 "
     "f16[1] values=8 f32[1] f32[1]",
     "3; 6; 2; 0.5"},
    {"GatherStats bf16[2,1] values=2,6 bf16[2,1] values=10,18 bf16[2] values=1,3 bf16[1] "
     "values=4 bf16[1] values=8 bf16[1] bf16[1]",
     "3; 6; 2; 0.5"},
    // A total count of 0, of 1, and of 2.5; then a variance below 0, and NaN.
    {"GatherStats f32[2,1] values=0,0 f32[2,1] values=0,0 i32[2] values=0,0 f32[1] values=4 "
     "f32[1] values=8 f32[1] f32[1] eps=0.25",
     "2; 4; 0; 2"},
    {"GatherStats f32[2,1] values=0,2 f32[2,1] values=0,7 i32[2] values=0,1 f32[1] values=4 "
     "f32[1] values=8 f32[1] f32[1]",
     "3; 5.5; 2; 0.5"},
    {"GatherStats f32[2,1] values=2,3 f32[2,1] values=7.5,10 f32[2] values=1,1.5 f32[1] "
     "values=4 f32[1] values=8 f32[1] f32[1]",
     "3; 6.5; 2; 0.5"},
    {"GatherStats f32[1,1] values=4 f32[1,1] values=7 i32[1] values=2 f32[1] values=4 f32[1] "
     "values=8 f32[1] f32[1]",
     "3; 4; 2; 1"},
    {"GatherStats f32[1,1] values=nan f32[1,1] values=7 i32[1] values=2 f32[1] values=4 f32[1] "
     "values=8 f32[1] f32[1]",
     "nan; nan; nan; nan"},
};

TEST(Contract, GivesTheStatedResultAtEachEdge) {
  for (const Edge& row : kEdges) {
    SCOPED_TRACE(row.call);
    const Call call = Call::parse(row.call);
    const aclnnStatus status = call.run();
    if (lacks_kernel(status)) continue;
    EXPECT_EQ(status, ACLNN_SUCCESS) << take_message();
    std::string rest = std::string(row.outputs) + ';';
    for (std::size_t i = call.input_count(); i < call.tensors.size(); ++i) {
      const std::size_t end = rest.find(';');
      const Values expected = parse_values(rest.substr(0, end));
      rest.erase(0, end + 1);
      const Values actual = call.tensors[i].read();
      ASSERT_EQ(actual.size(), expected.size());
      for (std::size_t k = 0; k < actual.size(); ++k) {
        // A whole number in a row is exact, so that a missing cast cannot hide in the tolerance.
        const bool whole = on_cpu_engine() && std::floor(expected[k]) == expected[k];
        EXPECT_TRUE(whole ? actual[k] == expected[k]
                          : is_close(actual[k], expected[k], call.tensors[i].spec().dtype))
            << "tensor " << i << " has " << actual[k] << ", not " << expected[k];
      }
    }
  }
}

// The library's tables keep their objects reachable, which hides them from LeakSanitizer. So count.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer's own name
extern "C" __attribute__((weak)) std::size_t __sanitizer_get_current_allocated_bytes();

TEST(Contract, HoldsNoMemoryAfterSuccessOrFailure) {
  if (__sanitizer_get_current_allocated_bytes == nullptr) GTEST_SKIP() << "needs AddressSanitizer";
  const auto run_every_row = [] {
    for (const Refusal& row : kRefusals) {
      if (!needs_the_stand_in(row)) static_cast<void>(Call::parse(row.call).run());
    }
    for (const Edge& row : kEdges) static_cast<void>(Call::parse(row.call).run());
    return __sanitizer_get_current_allocated_bytes();
  };
  const std::size_t once_warm = run_every_row();
  EXPECT_EQ(run_every_row(), once_warm);
}

}  // namespace
}  // namespace client
