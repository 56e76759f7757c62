# The definitions and guidelines put the National Pressure Injury Advisory Panel's 2016 staging
# system into our own words.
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
    guideline: >-
      The skin is whole. A patch over a bone is red and stays red under a finger's pressure; on dark
      skin it may only differ in colour, warmth or firmness from the skin around it. A purple or
      maroon patch is not this stage, and points to a deep tissue injury.
  - name: Stage II
    definition: a shallow, moist, pink or red sore, or a clear blister, with no fat or slough
    spellings: [stage 2, stage two, category 2, category II, category two, grade 2, grade II, grade two]
    codes: [2, II]
    guideline: >-
      The top of the skin is lost, and the dermis lies open as a shallow, moist bed of pink or red.
      A blister of clear fluid, whole or burst, counts too. Fat, granulation, slough or eschar mean
      that the wound is deeper than this stage.
  - name: Stage III
    definition: a crater through the whole skin that shows fat, but no muscle, tendon or bone
    spellings: [stage 3, stage three, category 3, category III, category three, grade 3, grade III, grade three]
    codes: [3, III]
    guideline: >-
      The skin is lost through its whole thickness, and fat shows. The bed often has granulation or
      some slough, and the edges may be rolled or undermined. No fascia, muscle, tendon, cartilage
      or bone is open to view. Where there is little fat, as on the heel, it can be shallow.
  - name: Stage IV
    definition: a deep wound that lays bare muscle, tendon or bone
    spellings: [stage 4, stage four, category 4, category IV, category four, grade 4, grade IV, grade four]
    codes: [4, IV]
    guideline: >-
      The wound goes through skin and fat, so that fascia, muscle, tendon, ligament, cartilage or bone
      can be seen or felt. Slough, eschar, rolled edges and tunnels are common. If dead tissue hides
      how deep it goes, it is unstageable instead.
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
gates:
  confidence: 0.75
  size:
    least: 100
    advice: The photo is too small. Send the camera's own file, and not a thumbnail.
  brightness:
    least: 60
    advice: The photo is too dark. Take it again with more light on the wound.
  sharpness:
    least: 0.1
    advice: The photo is blurred. Hold the camera still, tap the wound to focus, and take it again.
  watch:
    - name: Unstageable
      definition: a wound whose depth is hidden by slough or eschar
      spellings: [unstagable, unstageable pressure injury, unclassified]
      codes: [U, UN]
      guideline: >-
        The whole thickness of the skin is lost, but yellow slough or brown or black eschar covers
        the bed, so that nobody can tell how deep it goes. Once that is gone, it proves to be Stage
        III or IV.
      looks:
        - a pressure ulcer covered with black necrotic eschar
        - an unstageable pressure ulcer covered with thick yellow slough
      message: It looks unstageable, as slough or eschar may hide its depth. Have a clinician look.
    - name: Deep tissue injury
      definition: purple or maroon skin, or a blood blister, over damage below
      spellings: [deep tissue pressure injury, suspected deep tissue injury, deep tissue, DTI, DTPI, sDTI]
      guideline: >-
        The skin, whole or broken, is deep red, maroon or purple and doesn't blanch, or it lifts as
        a blister filled with blood. The damage starts where muscle meets bone, and may open into a
        deep wound within days.
      looks:
        - a deep tissue pressure injury, with dark purple or maroon intact skin
        - a purple bruise or a blood blister on a heel
      catch: 0.9
      message: It may be a deep tissue injury, which can worsen quickly. Have a clinician look today.
