"""The names of the instructions that shaders use, by number, as Khronos' SPIR-V grammar gives them."""


def _numbered(table: str) -> dict[int, str]:
    return {int(number): name for number, name in (entry.split(":") for entry in table.split())}


WITH_TYPE_AND_RESULT = _numbered("""
    1:Undef 12:ExtInst 41:ConstantTrue 42:ConstantFalse 43:Constant 44:ConstantComposite 46:ConstantNull
    48:SpecConstantTrue 49:SpecConstantFalse 50:SpecConstant 51:SpecConstantComposite 52:SpecConstantOp 54:Function
    55:FunctionParameter 57:FunctionCall 59:Variable 60:ImageTexelPointer 61:Load 65:AccessChain 66:InBoundsAccessChain
    67:PtrAccessChain 68:ArrayLength 70:InBoundsPtrAccessChain 77:VectorExtractDynamic 78:VectorInsertDynamic
    79:VectorShuffle 80:CompositeConstruct 81:CompositeExtract 82:CompositeInsert 83:CopyObject 84:Transpose
    86:SampledImage 87:ImageSampleImplicitLod 88:ImageSampleExplicitLod 89:ImageSampleDrefImplicitLod
    90:ImageSampleDrefExplicitLod 91:ImageSampleProjImplicitLod 92:ImageSampleProjExplicitLod
    93:ImageSampleProjDrefImplicitLod 94:ImageSampleProjDrefExplicitLod 95:ImageFetch 96:ImageGather 97:ImageDrefGather
    98:ImageRead 100:Image 101:ImageQueryFormat 102:ImageQueryOrder 103:ImageQuerySizeLod 104:ImageQuerySize
    105:ImageQueryLod 106:ImageQueryLevels 107:ImageQuerySamples 109:ConvertFToU 110:ConvertFToS 111:ConvertSToF
    112:ConvertUToF 113:UConvert 114:SConvert 115:FConvert 116:QuantizeToF16 117:ConvertPtrToU 120:ConvertUToPtr
    124:Bitcast 126:SNegate 127:FNegate 128:IAdd 129:FAdd 130:ISub 131:FSub 132:IMul 133:FMul 134:UDiv 135:SDiv 136:FDiv
    137:UMod 138:SRem 139:SMod 140:FRem 141:FMod 142:VectorTimesScalar 143:MatrixTimesScalar 144:VectorTimesMatrix
    145:MatrixTimesVector 146:MatrixTimesMatrix 147:OuterProduct 148:Dot 149:IAddCarry 150:ISubBorrow 151:UMulExtended
    152:SMulExtended 154:Any 155:All 156:IsNan 157:IsInf 164:LogicalEqual 165:LogicalNotEqual 166:LogicalOr
    167:LogicalAnd 168:LogicalNot 169:Select 170:IEqual 171:INotEqual 172:UGreaterThan 173:SGreaterThan
    174:UGreaterThanEqual 175:SGreaterThanEqual 176:ULessThan 177:SLessThan 178:ULessThanEqual 179:SLessThanEqual
    180:FOrdEqual 181:FUnordEqual 182:FOrdNotEqual 183:FUnordNotEqual 184:FOrdLessThan 185:FUnordLessThan
    186:FOrdGreaterThan 187:FUnordGreaterThan 188:FOrdLessThanEqual 189:FUnordLessThanEqual 190:FOrdGreaterThanEqual
    191:FUnordGreaterThanEqual 194:ShiftRightLogical 195:ShiftRightArithmetic 196:ShiftLeftLogical 197:BitwiseOr
    198:BitwiseXor 199:BitwiseAnd 200:Not 201:BitFieldInsert 202:BitFieldSExtract 203:BitFieldUExtract 204:BitReverse
    205:BitCount 207:DPdx 208:DPdy 209:Fwidth 210:DPdxFine 211:DPdyFine 212:FwidthFine 213:DPdxCoarse 214:DPdyCoarse
    215:FwidthCoarse 227:AtomicLoad 229:AtomicExchange 230:AtomicCompareExchange 231:AtomicCompareExchangeWeak
    232:AtomicIIncrement 233:AtomicIDecrement 234:AtomicIAdd 235:AtomicISub 236:AtomicSMin 237:AtomicUMin 238:AtomicSMax
    239:AtomicUMax 240:AtomicAnd 241:AtomicOr 242:AtomicXor 245:Phi 305:ImageSparseSampleImplicitLod
    306:ImageSparseSampleExplicitLod 307:ImageSparseSampleDrefImplicitLod 308:ImageSparseSampleDrefExplicitLod
    309:ImageSparseSampleProjImplicitLod 310:ImageSparseSampleProjExplicitLod 311:ImageSparseSampleProjDrefImplicitLod
    312:ImageSparseSampleProjDrefExplicitLod 313:ImageSparseFetch 314:ImageSparseGather 315:ImageSparseDrefGather
    316:ImageSparseTexelsResident 320:ImageSparseRead 333:GroupNonUniformElect 334:GroupNonUniformAll
    335:GroupNonUniformAny 336:GroupNonUniformAllEqual 337:GroupNonUniformBroadcast 338:GroupNonUniformBroadcastFirst
    339:GroupNonUniformBallot 340:GroupNonUniformInverseBallot 341:GroupNonUniformBallotBitExtract
    342:GroupNonUniformBallotBitCount 343:GroupNonUniformBallotFindLSB 344:GroupNonUniformBallotFindMSB
    345:GroupNonUniformShuffle 346:GroupNonUniformShuffleXor 347:GroupNonUniformShuffleUp 348:GroupNonUniformShuffleDown
    349:GroupNonUniformIAdd 350:GroupNonUniformFAdd 351:GroupNonUniformIMul 352:GroupNonUniformFMul
    353:GroupNonUniformSMin 354:GroupNonUniformUMin 355:GroupNonUniformFMin 356:GroupNonUniformSMax
    357:GroupNonUniformUMax 358:GroupNonUniformFMax 359:GroupNonUniformBitwiseAnd 360:GroupNonUniformBitwiseOr
    361:GroupNonUniformBitwiseXor 362:GroupNonUniformLogicalAnd 363:GroupNonUniformLogicalOr
    364:GroupNonUniformLogicalXor 365:GroupNonUniformQuadBroadcast 366:GroupNonUniformQuadSwap 400:CopyLogical
    401:PtrEqual 402:PtrNotEqual 403:PtrDiff 4418:UntypedVariableKHR 4421:SubgroupBallotKHR
    4422:SubgroupFirstInvocationKHR 4427:FmaKHR 4428:SubgroupAllKHR 4429:SubgroupAnyKHR 4430:SubgroupAllEqualKHR
    4431:GroupNonUniformRotateKHR 4432:SubgroupReadInvocationKHR 4433:ExtInstWithForwardRefsKHR
    4447:ConvertUToAccelerationStructureKHR 4450:SDot 4451:UDot 4452:SUDot 4453:SDotAccSat 4454:UDotAccSat
    4455:SUDotAccSat 4457:CooperativeMatrixLoadKHR 4459:CooperativeMatrixMulAddKHR 4460:CooperativeMatrixLengthKHR
    4461:ConstantCompositeReplicateEXT 4462:SpecConstantCompositeReplicateEXT 4463:CompositeConstructReplicateEXT
    4477:RayQueryProceedKHR 5000:GroupIAddNonUniformAMD 5001:GroupFAddNonUniformAMD 5002:GroupFMinNonUniformAMD
    5003:GroupUMinNonUniformAMD 5004:GroupSMinNonUniformAMD 5005:GroupFMaxNonUniformAMD 5006:GroupUMaxNonUniformAMD
    5007:GroupSMaxNonUniformAMD 5011:FragmentMaskFetchAMD 5012:FragmentFetchAMD 5056:ReadClockKHR
    5110:GroupNonUniformQuadAllKHR 5111:GroupNonUniformQuadAnyKHR 5283:ImageSampleFootprintNV
    5296:GroupNonUniformPartitionNV 5359:CooperativeMatrixLoadNV 5361:CooperativeMatrixMulAddNV
    5362:CooperativeMatrixLengthNV 5381:IsHelperInvocationEXT 5614:AtomicFMinEXT 5615:AtomicFMaxEXT 5631:ExpectKHR
    6035:AtomicFAddEXT
""")

WITH_RESULT = _numbered("""
    7:String 11:ExtInstImport 19:TypeVoid 20:TypeBool 21:TypeInt 22:TypeFloat 23:TypeVector 24:TypeMatrix 25:TypeImage
    26:TypeSampler 27:TypeSampledImage 28:TypeArray 29:TypeRuntimeArray 30:TypeStruct 32:TypePointer 33:TypeFunction
    73:DecorationGroup 248:Label 4417:TypeUntypedPointerKHR 4456:TypeCooperativeMatrixKHR 4472:TypeRayQueryKHR
    5281:TypeHitObjectNV 5288:TypeCooperativeVectorNV 5341:TypeAccelerationStructureNV 5358:TypeCooperativeMatrixNV
    5370:TypeTensorLayoutNV 5371:TypeTensorViewNV
""")

WITHOUT_RESULT = _numbered("""
    0:Nop 2:SourceContinued 3:Source 4:SourceExtension 5:Name 6:MemberName 8:Line 10:Extension 14:MemoryModel
    15:EntryPoint 16:ExecutionMode 17:Capability 39:TypeForwardPointer 56:FunctionEnd 62:Store 63:CopyMemory
    64:CopyMemorySized 71:Decorate 72:MemberDecorate 74:GroupDecorate 75:GroupMemberDecorate 99:ImageWrite
    224:ControlBarrier 225:MemoryBarrier 228:AtomicStore 246:LoopMerge 247:SelectionMerge 249:Branch
    250:BranchConditional 251:Switch 252:Kill 253:Return 254:ReturnValue 255:Unreachable 317:NoLine 330:ModuleProcessed
    331:ExecutionModeId 332:DecorateId 4416:TerminateInvocation 4458:CooperativeMatrixStoreKHR
    4473:RayQueryInitializeKHR 4474:RayQueryTerminateKHR 5360:CooperativeMatrixStoreNV 5364:BeginInvocationInterlockEXT
    5365:EndInvocationInterlockEXT 5380:DemoteToHelperInvocation 5397:SamplerImageAddressingModeNV 5630:AssumeTrueKHR
    5632:DecorateString 5633:MemberDecorateString
""")

NAMES = WITH_TYPE_AND_RESULT | WITH_RESULT | WITHOUT_RESULT

GLSL_STD_450 = _numbered("""
    1:Round 2:RoundEven 3:Trunc 4:FAbs 5:SAbs 6:FSign 7:SSign 8:Floor 9:Ceil 10:Fract 11:Radians 12:Degrees 13:Sin
    14:Cos 15:Tan 16:Asin 17:Acos 18:Atan 19:Sinh 20:Cosh 21:Tanh 22:Asinh 23:Acosh 24:Atanh 25:Atan2 26:Pow 27:Exp
    28:Log 29:Exp2 30:Log2 31:Sqrt 32:InverseSqrt 33:Determinant 34:MatrixInverse 35:Modf 36:ModfStruct 37:FMin 38:UMin
    39:SMin 40:FMax 41:UMax 42:SMax 43:FClamp 44:UClamp 45:SClamp 46:FMix 47:IMix 48:Step 49:SmoothStep 50:Fma 51:Frexp
    52:FrexpStruct 53:Ldexp 54:PackSnorm4x8 55:PackUnorm4x8 56:PackSnorm2x16 57:PackUnorm2x16 58:PackHalf2x16
    59:PackDouble2x32 60:UnpackSnorm2x16 61:UnpackUnorm2x16 62:UnpackHalf2x16 63:UnpackSnorm4x8 64:UnpackUnorm4x8
    65:UnpackDouble2x32 66:Length 67:Distance 68:Cross 69:Normalize 70:FaceForward 71:Reflect 72:Refract 73:FindILsb
    74:FindSMsb 75:FindUMsb 76:InterpolateAtCentroid 77:InterpolateAtSample 78:InterpolateAtOffset 79:NMin 80:NMax
    81:NClamp
""")
