"""Fine-tuned, self-reflecting vision-language classifiers.

`ftarm.graphs` classifies, `ftarm.finetune` trains and `ftarm.evals` compares. Nothing is imported
here, so that the command line starts at once.
"""
