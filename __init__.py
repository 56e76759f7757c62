"""Fine-tuned, self-reflecting vision-language classifiers."""
