# The definitions put the National Pressure Injury Advisory Panel's 2016 staging system into our
# own words.
name: pressure-stages
persona: You are a wound care nurse.
subject: pressure injury
label_noun: stage
question: Which stage is this pressure injury?
signs: color, depth, edges and surface
ordered: true
labels:
  - name: Stage I
    definition: unbroken skin, with redness that stays when pressed
    spellings: [stage 1, stage one, category 1, category I, category one, grade 1, grade I, grade one]
    codes: [1, I]
  - name: Stage II
    definition: a shallow, moist, pink or red sore, or a clear blister, with no fat or slough
    spellings: [stage 2, stage two, category 2, category II, category two, grade 2, grade II, grade two]
    codes: [2, II]
  - name: Stage III
    definition: a crater through the whole skin that shows fat, but no muscle, tendon or bone
    spellings: [stage 3, stage three, category 3, category III, category three, grade 3, grade III, grade three]
    codes: [3, III]
  - name: Stage IV
    definition: a deep wound that lays bare muscle, tendon or bone
    spellings: [stage 4, stage four, category 4, category IV, category four, grade 4, grade IV, grade four]
    codes: [4, IV]
# Training adds these to photos at random, so that a note that says nothing of the stage moves nothing.
idle_notes:
  - Aged 74, bedbound since a stroke.
  - First noticed on Monday.
  - No.
  - Please check.
  - Type 2 diabetes, on insulin.
  - Uses a wheelchair.
  - Photo taken at the dressing change.
  - Admitted from a care home 3 days ago.
  - Turned every 4 hours.
  - Eats poorly and has lost weight.
  - I am not sure about this one.
  - Female, 91, with dementia.
  - Cleaned with saline this morning.
  - The family is worried.
  - Hip surgery 1 month ago; now on an air mattress.
  - No fever. No known allergies.
  - The wound was seen by the night nurse.
  - Incontinent of urine.
  - Follow-up visit.
  - Smoker with heart failure and anaemia.
  - Taken with a phone, in poor light.
  - Is this right? Have a second look.
  - Complains of pain when moved.
  - Male, 58, spinal cord injury.
idle_locations: [sacrum, left heel, right heel, coccyx, right hip, left buttock, elbow, ankle, lower back]
