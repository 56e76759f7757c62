# The FT-ARM paper's Table 7, for PIID: ftarm eval PIID --sweep table-7 --out runs/table-7
modes: [zero-shot, few-shot, cot, arm, ft, ft-arm]
backbones: ["openai:gpt-4o", "openai:gpt-4o-mini", llama-3.2-11b, llama-3.2-90b]
task: pressure-stages
recipe: paper
rounds: 2
folds: 5
plain_folds: true
# Mean and standard deviation over five folds, as that table gives them.
published:
  "openai:gpt-4o":
    zero-shot: {accuracy: [0.68, 0.05], f1: [0.69, 0.06]}
    few-shot: {accuracy: [0.66, 0.07], f1: [0.65, 0.08]}
    cot: {accuracy: [0.70, 0.06], f1: [0.71, 0.06]}
    arm: {accuracy: [0.78, 0.03], f1: [0.77, 0.04]}
  "openai:gpt-4o-mini":
    zero-shot: {accuracy: [0.62, 0.05], f1: [0.61, 0.04]}
    few-shot: {accuracy: [0.67, 0.08], f1: [0.66, 0.06]}
    cot: {accuracy: [0.63, 0.08], f1: [0.70, 0.07]}
    arm: {accuracy: [0.70, 0.04], f1: [0.71, 0.05]}
  llama-3.2-11b:
    zero-shot: {accuracy: [0.43, 0.09], f1: [0.41, 0.08]}
    cot: {accuracy: [0.52, 0.08], f1: [0.53, 0.07]}
    arm: {accuracy: [0.49, 0.06], f1: [0.48, 0.08]}
    ft: {accuracy: [0.78, 0.04], f1: [0.79, 0.04]}
    ft-arm: {accuracy: [0.82, 0.03], f1: [0.82, 0.05]}
  llama-3.2-90b:
    zero-shot: {accuracy: [0.35, 0.06], f1: [0.29, 0.08]}
    cot: {accuracy: [0.29, 0.10], f1: [0.24, 0.08]}
    arm: {accuracy: [0.53, 0.06], f1: [0.49, 0.05]}
    ft: {accuracy: [0.84, 0.02], f1: [0.84, 0.03]}
    ft-arm: {accuracy: [0.85, 0.03], f1: [0.85, 0.04]}
