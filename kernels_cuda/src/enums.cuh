// Code generated from internal/prim by "make cuda-ptx". DO NOT EDIT.
#pragma once

enum DType : i64 {
  Float32,
  Float64,
  Float16,
  Bfloat16,
  Int64,
  Int32,
  Uint8,
  Bool,
  Int16,
  Int8,
};

enum UnaryOp : i64 {
  Neg,
  Abs,
  Sign,
  ReLU,
  Floor,
  Ceil,
  Round,
  Exp,
  Expm1,
  Log,
  Log1p,
  Log2,
  Sqrt,
  Rsqrt,
  Reciprocal,
  Sin,
  Cos,
  Tanh,
  Sigmoid,
  Erf,
  GELU,
  GELUTanh,
  SiLU,
  Trunc,
  Exp2,
  Log10,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Asinh,
  Acosh,
  Atanh,
  Erfc,
  Erfinv,
  Lgamma,
  BitwiseNot,
};

enum BinaryOp : i64 {
  Add,
  Sub,
  Mul,
  Maximum,
  Minimum,
  Remainder,
  Pow,
  Eq,
  Ne,
  Lt,
  Le,
  Div,
  Atan2,
  Fmod,
  FloorDivide,
  CopySign,
  Hypot,
  Polygamma,
  BitwiseAnd,
  BitwiseOr,
  BitwiseXor,
  ShiftLeft,
  ShiftRight,
  TanhGrad,
  SigmoidGrad,
  ReLUGrad,
  GELUGrad,
  GELUTanhGrad,
  SiLUGrad,
};

enum ReduceOp : i64 {
  Sum,
  SumSquares,
  Prod,
  Max,
  Min,
};

enum Distribution : i64 {
  Uniform,
  Normal,
  Bernoulli,
  Bits,
};

DEVICE DType compute_type(DType code) {
  switch (code) {
    case Float32: return Float32;
    case Float64: return Float64;
    case Float16: return Float32;
    case Bfloat16: return Float32;
    case Int64: return Int64;
    case Int32: return Int64;
    case Uint8: return Int64;
    case Bool: return Int64;
    case Int16: return Int64;
    case Int8: return Int64;
    default: no_kernel();
  }
}

DEVICE bool compares(BinaryOp code) {
  switch (code) {
    case Add: return false;
    case Sub: return false;
    case Mul: return false;
    case Maximum: return false;
    case Minimum: return false;
    case Remainder: return false;
    case Pow: return false;
    case Eq: return true;
    case Ne: return true;
    case Lt: return true;
    case Le: return true;
    case Div: return false;
    case Atan2: return false;
    case Fmod: return false;
    case FloorDivide: return false;
    case CopySign: return false;
    case Hypot: return false;
    case Polygamma: return false;
    case BitwiseAnd: return false;
    case BitwiseOr: return false;
    case BitwiseXor: return false;
    case ShiftLeft: return false;
    case ShiftRight: return false;
    case TanhGrad: return false;
    case SigmoidGrad: return false;
    case ReLUGrad: return false;
    case GELUGrad: return false;
    case GELUTanhGrad: return false;
    case SiLUGrad: return false;
    default: no_kernel();
  }
}
