name: digits
persona: You read handwriting.
subject: handwritten digit
label_noun: digit
question: Which digit is this?
signs: strokes, loops and corners
labels:
  - {name: zero, codes: [0], definition: one closed loop}
  - {name: one, codes: [1], definition: a single upright stroke}
  - {name: seven, codes: [7], definition: a flat top and a slanting leg}
