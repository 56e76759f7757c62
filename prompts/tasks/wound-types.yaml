# The classes, and their codes, are those of the AZH Wound and Vascular Center's set.
name: wound-types
persona: You are a wound care nurse.
subject: wound
label_noun: type
question: Which type of wound is this?
signs: color, depth, edges and surface
visible_signs: colors, edges and surface
labels:
  - name: diabetic
    definition: a punched-out ulcer on the sole or a toe, often ringed by thick callus
    spellings: [diabetic ulcer, diabetic foot ulcer, diabetic wound, neuropathic ulcer]
    codes: [D, 1, DFU]
  - name: normal skin
    definition: unbroken skin, with no wound
    spellings: [healthy skin]
    codes: [N, 2, normal]
  - name: pressure
    definition: a sore over a bone that bears the body's weight, such as the sacrum, hip or heel
    spellings: [pressure injury, pressure ulcer, pressure sore, pressure wound, bedsore]
    codes: [P, 3]
  - name: surgical
    definition: a cut from an operation, with straight edges that may show stitches or have parted
    spellings: [surgical wound, surgical incision]
    codes: [S, 4]
  - name: venous
    definition: a shallow, wet ulcer with uneven edges on the lower leg, in swollen or stained skin
    spellings: [venous ulcer, venous leg ulcer, venous wound, stasis ulcer]
    codes: [V, 5, VLU]
idle_notes:
  - Aged 74.
  - First noticed on Monday.
  - No.
  - Please check.
  - Photo taken at the dressing change.
  - I am not sure about this one.
  - Cleaned with saline this morning.
  - The family is worried.
  - No fever. No known allergies.
  - Follow-up visit.
  - Taken with a phone, in poor light.
  - Is this right? Have a second look.
