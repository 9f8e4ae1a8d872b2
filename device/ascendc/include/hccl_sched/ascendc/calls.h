// The numbers of the calls, and the list of those whose overloads elementwise.h writes.
// Generated from host/cxx/src/local/calls/table.rs.
#pragma once

namespace hccl_sched {
namespace call {

enum Call {
    kAdd = 0,
    kSub = 8,
    kMul = 16,
    kDiv = 24,
    kMax = 32,
    kMin = 40,
    kAdds = 48,
    kSubs = 56,
    kMuls = 64,
    kDivs = 72,
    kMaxs = 80,
    kMins = 88,
    kAbs = 96,
    kNeg = 104,
    kRelu = 112,
    kLeakyRelu = 120,
    kPrelu = 128,
    kExp = 136,
    kLn = 144,
    kSqrt = 152,
    kRsqrt = 160,
    kReciprocal = 168,
    kMull = 176,
    kBilinearInterpolation = 184,
    kAddRelu = 192,
    kSubRelu = 200,
    kAbsSub = 208,
    kFusedAbsSub = 209,
    kExpSub = 216,
    kFusedExpSub = 217,
    kAxpy = 224,
    kMulAddDst = 232,
    kFusedMulAdd = 240,
    kMulAddRelu = 248,
    kFusedMulAddRelu = 249,
    kNot = 256,
    kAnd = 264,
    kOr = 272,
    kAnds = 280,
    kOrs = 288,
    kShiftLeft = 296,
    kShiftRight = 304,
    kCast = 1024,
    kTruncate = 1032,
    kAddReluCast = 1040,
    kSubReluCast = 1048,
    kMulCast = 1056,
    kMulsCast = 1064,
    kFusedMulsCast = 1065,
    kCastDequant = 1072,
    kCastDeq = 1073,
    kAddDeqRelu = 1080,
    kSetDeqScale = 1088,
    kCompare = 2048,
    kCompares = 2049,
    kCompareScalar = 2050,
    kCompareToTheRegister = 2056,
    kGetCmpMask = 2064,
    kSetCmpMask = 2065,
    kSelect = 2072,
    kGatherMask = 2080,
    kReduceSum = 3072,
    kReduceMax = 3080,
    kReduceMin = 3088,
    kReduceRepeat = 3096,
    kWholeReduceSum = 3097,
    kWholeReduceMax = 3098,
    kWholeReduceMin = 3099,
    kRepeatReduceSum = 3100,
    kReduceDataBlock = 3104,
    kBlockReduceSum = 3105,
    kBlockReduceMax = 3106,
    kBlockReduceMin = 3107,
    kReducePairElem = 3112,
    kPairReduceSum = 3113,
    kGetReduceRepeatSumSpr = 3120,
    kGetAccVal = 3121,
    kGetReduceRepeatMaxMinSpr = 3128,
    kGetReduceMaxMinCount = 3129,
    kDuplicate = 4096,
    kCreateVecIndex = 4104,
    kBrcb = 4112,
    kCopy = 4120,
    kGather = 4128,
    kGatherb = 4136,
    kScatter = 4144,
    kTranspose = 4152,
    kTransposeOfChannels = 4160,
    kTransDataTo5HD = 4168,
    kInterleave = 4176,
    kDeInterleave = 4184,
    kSort32 = 4192,
    kSort = 4193,
    kMrgSort = 4200,
    kGetMrgSortResult = 4208,
    kExtract = 4216,
    kVectorPadding = 4224,
    kProposalConcat = 4225,
    kProposalExtract = 4226,
    kRpSort16 = 4227,
    kMrgSort4 = 4228,
    kDataCopy = 5120,
    kDataCopyPad = 5128,
    kDataCopyToNZ = 5136,
    kDataCopyFromNZ = 5144,
    kDataCopyOfSlices = 5152,
    kDataCopyInLoops = 5160,
    kInitGlobalMemory = 5168,
    kFill = 5169,
    kInitOutput = 5170,
    kSyncAllItsLocalWorkspace = 5176,
    kWaitPreBlockItsLocalWorkspace = 5177,
    kLoadData = 5184,
    kDataCopyToTheBiasTable = 5192,
    kSetVectorMask = 6144,
    kResetMask = 6145,
    kSetMaskCount = 6152,
    kSetMaskNorm = 6160,
    kSetAtomicAdd = 6168,
    kSetAtomicMax = 6176,
    kSetAtomicMin = 6184,
    kSetAtomicType = 6192,
    kDisableDmaAtomic = 6200,
    kSetAtomicNone = 6201,
    kSetPadValue = 6208,
    kSetLoopModePara = 6216,
    kResetLoopModePara = 6217,
    kGetCtrlSpr = 6224,
    kGetSaturationFlag = 6225,
    kSetCtrlSpr = 6232,
    kSetSaturationFlag = 6233,
    kResetCtrlSpr = 6240,
    kInitSocState = 6248,
    kFloor = 7168,
    kCeil = 7176,
    kRound = 7184,
    kTrunc = 7192,
    kClampMax = 7200,
    kClampMin = 7208,
    kLog = 7216,
    kSin = 7224,
    kCos = 7232,
    kErf = 7240,
    kTanh = 7248,
    kSigmoid = 7256,
    kSilu = 7264,
    kGelu = 7272,
    kFasterGelu = 7280,
    kXor = 7288,
    kArange = 7296,
    kArithProgression = 7297,
    kBroadcast = 7304,
    kBroadCast = 7305,
    kSum = 7312,
    kReduceSumPattern = 7320,
    kReduceMaxPattern = 7328,
    kReduceMinPattern = 7329,
    kCumSum = 7336,
    kAscendDequant = 7344,
    kRegCreateMask = 8192,
    kRegUpdateMask = 8193,
    kRegLoadAlign = 8200,
    kRegStoreAlign = 8208,
    kRegDuplicate = 8216,
    kRegAdd = 8224,
    kRegReduceSum = 8232,
    kRegHistograms = 8240,
    kReadGmByPassDCache = 9216,
    kWriteGmByPassDCache = 9224,
    kAtomicAdd = 9232,
    kAtomicMax = 9240,
    kAtomicMin = 9248,
    kAtomicExch = 9256,
    kAtomicCas = 9257,
};

}  // namespace call
}  // namespace hccl_sched

// clang-format off
#define HCCL_SCHED_ELEMENTWISE(Unary, Binary, Mixed, WithScalar, Library) \
    Binary(Add) \
    Binary(Sub) \
    Binary(Mul) \
    Binary(Div) \
    Binary(Max) \
    Binary(Min) \
    WithScalar(Adds) \
    WithScalar(Subs) \
    WithScalar(Muls) \
    WithScalar(Divs) \
    WithScalar(Maxs) \
    WithScalar(Mins) \
    Unary(Abs) \
    Unary(Neg) \
    Unary(Relu) \
    WithScalar(LeakyRelu) \
    Binary(Prelu) \
    Unary(Exp) \
    Unary(Ln) \
    Unary(Sqrt) \
    Unary(Rsqrt) \
    Unary(Reciprocal) \
    Binary(AddRelu) \
    Binary(SubRelu) \
    Binary(AbsSub) \
    Binary(FusedAbsSub) \
    Mixed(ExpSub) \
    Mixed(FusedExpSub) \
    Mixed(MulAddDst) \
    Binary(FusedMulAdd) \
    Binary(MulAddRelu) \
    Binary(FusedMulAddRelu) \
    Unary(Not) \
    Binary(And) \
    Binary(Or) \
    WithScalar(Ands) \
    WithScalar(Ors) \
    Mixed(AddReluCast) \
    Mixed(SubReluCast) \
    Mixed(MulCast) \
    Library(Floor) \
    Library(Ceil) \
    Library(Round) \
    Library(Trunc) \
    Library(Log) \
    Library(Sin) \
    Library(Cos) \
    Library(Erf) \
    Library(Tanh) \
    Library(Sigmoid) \
    Library(Silu) \
    Library(Gelu) \
    Library(FasterGelu)
