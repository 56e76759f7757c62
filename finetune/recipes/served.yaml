# An adapter for vLLM or llama.cpp. A server adapts only the language model, sees photos at the
# backbone's own size, and may give no probabilities to which offsets could apply.
resolution: null
probe: false
adapt: [language]
loss: tokens
offsets: false
