extends: pressure-stages
name: pressure-categories
label_noun: category
question: Which category is this pressure injury?
ordered: false
labels: [Stage I, Stage II, Stage III, Stage IV, Unstageable, Deep tissue injury]
