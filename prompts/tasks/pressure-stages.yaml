# The definitions and guidelines put the National Pressure Injury Advisory Panel's 2016 staging
# system into our own words.
name: pressure-stages
persona: You are a wound care nurse.
subject: pressure injury
label_noun: stage
question: Which stage is this pressure injury?
signs: color, depth, edges and surface
visible_signs: colors, edges and surface
ordered: true
labels:
  - name: Stage I
    definition: unbroken skin, with redness that stays when pressed
    spellings: [stage 1, stage one, category 1, category I, category one, grade 1, grade I, grade one]
    codes: [1, I]
    contradictions: [
      open wound, open sore, open ulcer, broken skin, skin broken, skin not intact,
      partial thickness, "deep,", "deep.", crater, slough, eschar, full thickness, deep wound,
      deep ulcer, exposed fat, visible fat, fat visible, exposed bone, bone exposed, visible bone,
      bone visible, exposing bone, exposed tendon, tendon exposed, tendon visible, exposed muscle,
      muscle exposed, muscle visible]
    guideline: >-
      The skin is whole. A patch over a bone is red and stays red under a finger's pressure; on dark
      skin it may only differ in colour, warmth or firmness from the skin around it. A purple or
      maroon patch is not this stage, and points to a deep tissue injury.
  - name: Stage II
    definition: a shallow, moist, pink or red sore, or a clear blister, with no fat or slough
    spellings: [stage 2, stage two, category 2, category II, category two, grade 2, grade II, grade two]
    codes: [2, II]
    contradictions: [
      "deep,", "deep.", slough, eschar, full thickness, deep crater, deep wound, deep ulcer,
      exposed fat, visible fat, fat visible, exposed bone, bone exposed, visible bone, bone visible,
      exposing bone, exposed tendon, tendon exposed, tendon visible, exposed muscle, muscle exposed,
      muscle visible]
    guideline: >-
      The top of the skin is lost, and the dermis lies open as a shallow, moist bed of pink or red.
      A blister of clear fluid, whole or burst, counts too. Fat, granulation, slough or eschar mean
      that the wound is deeper than this stage.
  - name: Stage III
    definition: a crater through the whole skin that shows fat, but no muscle, tendon or bone
    spellings: [stage 3, stage three, category 3, category III, category three, grade 3, grade III, grade three]
    codes: [3, III]
    contradictions: [
      not deep, superficial wound, superficial ulcer, wound superficial, partial thickness,
      intact skin, skin intact, unbroken skin, skin unbroken, skin not broken, no open wound,
      exposed bone, bone exposed, visible bone, bone visible, exposing bone, exposed tendon,
      tendon exposed, tendon visible, exposed muscle, muscle exposed, muscle visible]
    guideline: >-
      The skin is lost through its whole thickness, and fat shows. The bed often has granulation or
      some slough, and the edges may be rolled or undermined. No fascia, muscle, tendon, cartilage
      or bone is open to view. Where there is little fat, as on the heel, it can be shallow.
  - name: Stage IV
    definition: a deep wound that lays bare muscle, tendon or bone
    spellings: [stage 4, stage four, category 4, category IV, category four, grade 4, grade IV, grade four]
    codes: [4, IV]
    contradictions: [
      not deep, superficial wound, superficial ulcer, wound superficial, partial thickness,
      shallow wound, shallow ulcer, wound shallow, intact skin, skin intact, unbroken skin,
      skin unbroken, skin not broken, no open wound]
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
# A note is read against every question. A negated cue stands for the other answer, unless it is in
# a group named one_way: a blister settles the first question, but "no blister" doesn't.
# An answer that lowers the stage has `unless`: a wrong one harms, and a missed one is asked again.
questions:
  - ask: Is the skin broken or blistered?
    if_yes:
      note: The skin is broken or blistered.
      cues:
        - skin (?:is |was |has |appears |looks )?(?:broken|open)
        - (?:broken|open) skin|breaks? in (?:the )?skin|skin (?:breaks?|loss)
        - open (?:wound|sore|ulcer|area)s?|(?:wound|sore|ulcer|area) (?:is )?open(?! to)
        - (?P<one_way>blister(?:s|ed|ing)?(?! pack)|bulla[es]?|vesicles?|crater|wound bed)
      odds: {Stage I: 0.001}
    if_no:
      note: The skin is unbroken, with no blister.
      cues:
        # A word before "skin" may name other skin than the wound's, so only these few may stand there.
        - >-
          (?:^|(?<=[,;:?(])|(?<=[,;:?-] )|(?<=\b(?:the|but|and|now|yes) )|(?<=\bwith )|(?<=\b(?:is|no) ))skin:?
          (?:is |remains |appears |looks )?(?:(?:warm|dry)(?:,| and|, and) ){0,2}(?:intact|unbroken)(?!
          or (?:broken|open))
        - (?:^|(?<=^no )|(?<=with )|(?<=under )|(?<=beneath ))(?:intact|unbroken) skin
      unless:
        - &exception except(?:ing|ion)?|excluding|(?:apart|aside) from|other than|(?:but|save) for|besides|barring
        # Any other word after "intact" may tie it to another place or time.
        - >-
          (?:intact|unbroken)(?: skin)?(?: \(| -|,(?= (?:on|at|prior|before|until) ))?
          ?(?<!\w)(?!(?:skin|and|with|but|yes|no|not|today|now|red|redness|erythema|non\w*|blanch\w*|over
          (?:the )?red\w*)\b)\w+
        # It starts at the negation, which would otherwise cancel it.
        - >-
          (?:no|not|nil|without) [^,;]{0,40}?(?:open|broken|breaks?|loss)\b[^,;]{0,30}?
          (?:on|at|to|in|over|under|near|between|beyond|outside|until|prior|distal\w*|proximal\w*)
        # So may a heading, or what comes before it in the sentence.
        - >-
          (?!(?:a|answer|notes?|today|exam|findings)\b)\w+(?::| -)
          (?:(?:the )?skin:? (?:\w+,? ){0,4}(?:intact|unbroken|broken)|no open)
        - (?:heels|elbows|edges?|margins?)\b(?=[^;]{0,60}\b(?:intact|unbroken|broken|open|breaks?)\b)
        - &earlier >-
          (?:admitted|admission|arriv\w+|came in|presented|discharged|transferred|pre-?op\w*|prior
          to|before|last)\b(?=[^;]{0,60}\b(?:intact|unbroken|broken|open|breaks?|fat|adipose|bone)\b)
        - &until (?:no|not|nil)\b[^,;]{0,50}? (?:(?:on|at) (?:arrival|discharge|transfer|(?:the )?last)|prior to|until|pre-?op\w*)
        - (?:open )?(?:wound|ulcer|ulceration|(?:pressure |bed ?)sore)s?(?! (?:care|nurse|team|(?:is )?not open))
        - blister(?:s|ed|ing)?(?! pack)|bulla[es]?|vesicles?|scab\w*|tears?|abrasions?|erosions?|excoriat\w+|denuded
        - exudate|drainage|draining|weeping|oozing|bleeding|partial[ -]thickness|(?:stage|category|cat|grade)[ -]?(?:2|ii|two)
        - &dead >-
          (?:(?:black|brown|dry|hard|thick|stable),? ){0,3}(?:eschar|necro(?:tic|sis|sed)|gangren\w+)(?: (?:tissue|eschar))?
        - &through >-
          full[ -]thickness|(?:stage|category|cat|grade)[ -]?(?:3|4|iii|iv|three|four)|unstage?able|crater|cavity|undermin\w+|tunnel\w*|slough\w*|granulat\w+|deep
          (?:wound|ulcer)
        # A wound keeps its stage as it heals.
        - &healing no longer|any ?(?:more|longer)|(?<!non-)(?<!non )(?<!not )healing|healed|(?:now|since) covered
      odds: {Stage II: 0.001, Stage III: 0.001, Stage IV: 0.001, Unstageable: 0.001}
  - ask: Is fat, granulation or slough visible?
    if_yes:
      note: Fat, granulation or slough is visible.
      cues:
        - '(?:fat|adipose|subcutaneous)(?: tissue)? (?:is |was |can be )?(?:visible|seen|exposed|showing|shows|present)'
        - (?:visible|exposed|see|shows) (?:the |any |some |yellow )?(?:subcutaneous )?(?:fat|adipose)
        - (?:fat|adipose)(?=(?:,| or|/) ?(?:slough|granulation))|(?:(?<=slough or )|(?<=granulation or ))fat
        - '(?P<one_way>(?:slough|granulation)(?: tissue)?(?: is)? (?:visible|seen|present)|sloughy?|granulati(?:on|ng))(?! (?:was |has been )?debrided)'
      odds: {Stage I: 0.001, Stage II: 0.001, Deep tissue injury: 0.001}
    if_no:
      note: No fat, granulation or slough is visible.
      unless:
        - *exception
        - *earlier
        - *until
        - *through
        - *dead
        - *healing
        - &deeper >-
          (?:(?:exposed|visible|palpable) )?(?:bone, (?=\w+,? n?or
          ))?(?:achilles|tendon|muscle|fascia|ligament|cartilage|joint
          capsule)s?(?! (?:wast|atroph|spasm|loss|twitch|tone|weak|relax))(?:(?:,|,? n?or|,? and|/)?
          ?(?:tendon|muscle|fascia|bone)){0,3}(?: (?:is |are )?(?:seen|visible|exposed|felt|palpable))?
        - &bare_bone (?:exposed|visible) bone|bone (?:is |was |previously |had been ){0,2}(?:exposed|visible|seen|felt|palpable)
        - (?:exposed|visible) (?:fat|adipose)|(?:fat|adipose) (?:was |previously |had been ){1,2}(?:exposed|visible|seen)|(?:to|into) (?:the )?(?:fat|adipose|subcut\w*)
        # What was not found for some reason may still be there.
        - &excuse (?:no|not|nil)\b[^;]{0,50}? (?:as(?! yet| of)|since|because|due to|owing to)
        - &hindered packed|packing|too (?:painful|sore|tender|deep|narrow)|refus\w+|declined|not tolerat\w+|obscured|limited (?:view|exam\w*)
      odds: {Stage III: 0.001}
  - ask: Is bone, tendon or muscle seen or felt?
    if_yes:
      note: Bone, tendon or muscle is seen or felt.
      cues:
        # Bone can be felt through whole skin too, and a scan sees it in everybody.
        - >-
          (?<!over the )(?<!over )bone(?:(?:,|,? n?or|,? and|/) ?(?:tendon|muscle|fascia)){0,3}:?
          (?:is |are |was |can be |could be )?(?:felt|palpable|palpated|probed|seen|visible|exposed|showing|exposure)(?!
          (?:under|beneath|through (?:the |intact )?skin|on (?:the |an? )?(?:x-?ray|mri|ct|scan)))
        - >-
          (?:exposed|visible|palpable|exposure of|feel|felt|see|palpate|(?:down|extends|probes?|probed|probing)[
          -]to)[ -](?:the |any )?(?:(?:tendon|muscle|fascia)(?:,|,? or|,? and|/) ?){0,3}bone(?!
          (?:under|beneath|through|scan|prominence|pain|on (?:the |an? )?(?:x-?ray|mri|ct|scan)))
        - (?P<one_way>(?:tendon|muscle|fascia|ligament|cartilage)s? (?:is |are |was |can be )?(?:seen|visible|exposed|showing|felt(?= in|[,.;]|$)|palpable))
        - (?P<one_way>(?:exposed|visible|see) (?:the )?(?:tendon|muscle|fascia|ligament|cartilage)s?(?! (?:wast|atroph|spasm|loss|twitch|tone|weak)))
      odds: {Stage I: 0.001, Stage II: 0.001, Stage III: 0.001, Unstageable: 0.001, Deep tissue injury: 0.001}
    if_no:
      note: No bone, tendon or muscle is seen or felt.
      unless:
        - *exception
        - *earlier
        - *until
        - *deeper
        - *bare_bone
        - *healing
        - *excuse
        - *hindered
        - (?:stage|category|cat|grade)[ -]?(?:4|iv|four)|osteomyelitis
        # "Did not probe" may mean that nobody tried.
        - (?:did|could|can) not (?:be )?probed?|not (?:been )?probed
      odds: {Stage IV: 0.001}
  - ask: Does the redness blanch when pressed?
    confirms: Stage I
    if_yes:
      note: The redness blanches when pressed.
      cues:
        - blanch(?:es|ed|ing|able)?(?! test)
        - (?:fades?|(?:turns?|go|goes) (?:white|pale)) (?:when pressed|(?:on|with|under) pressure)
      flag: Redness that blanches is no pressure injury. Relieve the pressure, and check it again.
    if_no:
      note: The redness does not blanch when pressed.
      cues:
        - (?:non|un)blanch(?:ing|able)
        - (?:stays|remains) red (?:when pressed|(?:on|with|under) pressure)
      odds: {Stage I: 1.5, Deep tissue injury: 1.5}
  - ask: Is the skin purple or maroon?
    confirms: Stage I
    if_yes:
      note: The skin is purple or maroon.
      cues:
        - &purple (?:purple|purplish|maroon)(?! (?:dressing|marker|pen|ink|glove|sheet|towel|foam|sock)s?)
        - &blood_blister (?P<one_way>(?:blood(?:[ -]filled)?|ha?emorrhagic)[ -](?:blisters?|bulla[es]?|vesicles?))
      odds: {Deep tissue injury: 10}
      flag: Purple or maroon skin, or a blood blister, points to a deep tissue injury. Have a clinician look today.
    if_no:
      note: The skin is not purple or maroon.
      # On dark skin, a deep tissue injury may show neither colour.
      odds: {Deep tissue injury: 0.1}
  - ask: Does slough or eschar hide the depth of the wound?
    if_yes:
      note: Slough or eschar hides the depth of the wound.
      cues:
        - &hides (?:slough|eschar) (?:is |does )?(?:hid(?:es?|ing)|obscur(?:es?|ing)) (?:the |its )?(?:wound )?(?:depth|bed|base)
        - &hidden (?:depth|bed|base) (?:is )?(?:hidden|obscured)(?! by (?:the |a )?(?:dressing|packing|gauze|cream|shadow))
        - &covers (?P<one_way>(?:slough|eschar) (?:is )?cover(?:s|ing) (?:the |its )?(?:whole |entire )?(?:wound bed|wound|bed|base)(?! (?:edge|margin)s?))
        - &covered (?P<one_way>(?<!% )covered (?:by|with|in) (?:(?:thick|black|yellow|brown|dry),? ){0,3}(?:slough|eschar))
        - &all_dead (?P<one_way>100 ?% (?:slough|eschar))
      odds: {Stage I: 0.001, Stage II: 0.001}
      flag: Slough or eschar hides the depth, so the wound is unstageable. Have a clinician look.
    if_no:
      note: Nothing hides the depth of the wound.
      cues:
        - (?P<one_way>no (?:slough (?:or|and no) eschar|eschar (?:or|and no) slough))
      odds: {Unstageable: 0.001}
gates:
  confidence: 0.8
  size:
    least: 128
    advice: The photo is too small. Send the camera's own file, and not a thumbnail.
  brightness:
    least: 100
    advice: The photo is too dark. Take it again with more light on the wound.
  sharpness:
    least: 0.27
    advice: The photo is blurred. Hold the camera still, tap the wound to focus, and take it again.
  subject:
    shows:
      - a clinical photo of a pressure ulcer
      - a close-up photo of an open wound
      - a photo of a bedsore on a patient's buttocks
      - a photo of a red, inflamed patch of skin
      - a photo of a sore on a heel
      - a photo of a bruise or a blister on skin
      - a photo of a necrotic ulcer
    instead:
      - a photo of a person's face
      - a photo of people
      - a photo of an animal
      - a photo of food
      - a photo of raw meat
      - a photo of fruit
      - a photo of a flower
      - a photo of a landscape
      - a photo of a room
      - a photo of a building or a street
      - a photo of a vehicle
      - a photo of an object
      - a photo of cloth, wood or stone
      - a screenshot
      - a page of text
      - a chart or a diagram
      - a logo
      - an x-ray
      - a blank image
      - random noise
    message: No wound was found in this picture. If there is one, photograph it from closer.
    doubt: This picture may show no wound. If there is one, photograph it from closer.
  watch:
    - name: Unstageable
      definition: a wound whose depth is hidden by slough or eschar
      spellings: [unstagable, unstageable pressure injury, unclassified]
      codes: [U, UN]
      cues:
        - *hides
        - *hidden
        - *covers
        - *covered
        - *all_dead
        - *dead
        - (?:unable to|can not|could not) (?:be )?staged?|(?:un|non)[ -]?(?:stage?|grade?)able
        - (?:unable to|can not|could not) (?:see|visuali[sz]e) (?:the )?(?:wound )?(?:bed|base|depth)|(?:bed|base) (?:is )?not (?:visible|seen)
        # Black is also said of people and of things.
        - >-
          (?<!patient is )(?<!pt is )(?<!he is )(?<!race: )(?<!ethnicity: )black(?:ened|ish)?(?!,?
          (?:male|female|man|woman|lady|gentleman|patient|pt|person|african|caribbean|british|american|aged?|\d+
          ?(?:y\w*|[mf]|(?=[,.]|$)))\b)(?! (?:skin tone|foam|sponge|marker|pen|ink|sock|stool|dressing)s?\b)
      contradictions: [
        partial thickness, superficial wound, no slough or eschar, no eschar or slough,
        wound bed fully visible, skin unbroken, unbroken skin]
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
      spellings: [deep tissue pressure injury, suspected deep tissue injury, DTI, DTPI, sDTI]
      codes: [deep tissue]
      cues:
        - *purple
        - *blood_blister
        - s?dtp?is|deep[ -]tissue (?:pressure )?(?:injuries|damage)
        - dusky|violaceous|violet|burgundy|bluish|plum[ -]colou?red|(?:dark|deep)(?:er|ly)?[ -](?:red|blue)
        - bruis(?:e|es|ed|ing)|ecchymo\w+|ha?ematomas?|purpur\w+|boggy|bogginess|mushy
      contradictions: [
        no discoloration, no discolouration, deep crater, exposed bone, bone exposed, visible bone,
        bone visible, exposing bone, exposed tendon, tendon exposed, tendon visible, exposed muscle,
        muscle exposed, muscle visible]
      guideline: >-
        The skin, whole or broken, is deep red, maroon or purple and doesn't blanch, or it lifts as
        a blister filled with blood. The damage starts where muscle meets bone, and may open into a
        deep wound within days.
      looks:
        - a deep tissue pressure injury, with dark purple or maroon intact skin
        - a purple bruise or a blood blister on a heel
      catch: 0.9
      message: It may be a deep tissue injury, which can worsen quickly. Have a clinician look today.
