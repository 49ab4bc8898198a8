#pragma once

// Types and status codes of the aclblas calls.

// NOLINTNEXTLINE(bugprone-reserved-identifier): the tag that clients may have declared
typedef struct _aclblas_handle* aclblasHandle_t;

typedef struct aclblasComplex {
  float real;
  float imag;
} aclblasComplex;

typedef enum {
  ACLBLAS_STATUS_SUCCESS = 0,
  ACLBLAS_STATUS_NOT_INITIALIZED = 1,
  ACLBLAS_STATUS_ALLOC_FAILED = 2,
  ACLBLAS_STATUS_INVALID_VALUE = 3,
  ACLBLAS_STATUS_MAPPING_ERROR = 4,
  ACLBLAS_STATUS_EXECUTION_FAILED = 5,
  ACLBLAS_STATUS_INTERNAL_ERROR = 6,
  ACLBLAS_STATUS_NOT_SUPPORTED = 7,
  ACLBLAS_STATUS_ARCH_MISMATCH = 8,
  ACLBLAS_STATUS_HANDLE_IS_NULLPTR = 9,
  ACLBLAS_STATUS_INVALID_ENUM = 10,
  ACLBLAS_STATUS_UNKNOWN = 11,
} aclblasStatus_t;
