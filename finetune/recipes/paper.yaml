# The FT-ARM paper's settings (its Table 6). It gives no alpha, so this is PEFT's default.
resolution: 224
mirror: false
idle_words: false
probe: false
adapt: [language]
rank: 8
alpha: 8
learning_rate: 2.0e-5
schedule: cosine
epochs: 20
batch: 16
loss: tokens
offsets: false
validation: 0.1
keep: last
