// What the made-up user says and asks. `#` stands for a value, and `|` joins the spellings of one value.
// The values are hard to guess, and each occurs in one fact only, so finding one in a text proves where it came from.

/** The seed draws from `values`. Without them, the value is a number of five digits. */
export type Fact = { says: string[]; asks: string; values?: string[] };

const fact = (says: string | string[], asks: string, values?: string): Fact => ({
  says: [says].flat(),
  asks,
  values: values?.split(", "),
});

export const SAID_ONCE = [
  // Asked in the words that they were said in.
  fact("My locker at the pool is number #.", "What is the number of my locker at the pool?"),
  fact("Got a library card today, number #.", "What is my library card number?"),
  fact("The suitcase lock is set to #.", "What is the suitcase lock set to?"),
  fact("My sister # is visiting this weekend.", "What is my sister's name?", "Ingrid, Marisol, Odette"),
  fact("We adopted a cat and named her #.", "What is my cat's name?", "Pickle, Juniper, Waffles"),
  fact("My neighbour # lent me a ladder.", "Which neighbour lent me a ladder?", "Bruno, Casper, Dmitri"),
  fact("I was born in #, though we left early.", "Where was I born?", "Dunedin, Halifax, Tromso"),
  fact("My favourite tea is #.", "What is my favourite tea?", "rooibos, genmaicha, lapsang"),
  fact("The spare key is hidden under the #.", "Where is the spare key hidden?", "birdbath, sundial, wheelbarrow"),
  fact("We spent our honeymoon in #.", "Where did we spend our honeymoon?", "Madeira, Zanzibar, Corsica"),
  fact("My godson # turned six today.", "What is my godson called?", "Tobias, Anselm, Leander"),
  fact("I painted the hallway # at last.", "What colour did I paint the hallway?", "ochre, mauve, terracotta"),
  // Asked in other words.
  fact("Picked up my new # from the dealer. It drives well.", "What car do I have?", "Kia, Skoda, Subaru"),
  fact("I have started # lessons on Tuesdays.", "Which instrument am I learning?", "oboe, banjo, bassoon"),
  fact("My father taught # for thirty years.", "What was Dad's subject at school?", "geology, Latin, woodwork"),
  fact("# fixed the leak under the sink, and was cheap.", "Who is my plumber?", "Fergus, Ignacio, Kwame"),
  fact("I take # every morning for my blood pressure.", "What medicine am I on?", "ramipril, losartan, bisoprolol"),
  fact("I graduated in # ten years ago today.", "In which city did I go to university?", "Leiden, Uppsala, Coimbra"),
  fact("The # that I planted has its first leaves.", "What tree grows in my garden?", "quince, medlar, mulberry"),
  fact("I am severely allergic to #.", "I am ordering dinner. What must be left out?", "sesame, celery, buckwheat"),
  fact("My mother cannot stand the smell of #.", "Which flowers should I not buy Mum?", "hyacinth, freesia, gardenia"),
  fact("I cheer for #, win or lose.", "Which football team do I support?", "Feyenoord, Sampdoria, Brentford"),
  // In Korean.
  fact("내 자전거 자물쇠 번호는 #번이야.", "내 자전거 자물쇠 번호가 뭐였지?"),
  fact("우리 할머니는 #에 사셔.", "할머니가 어디에 사시지?", "통영|Tongyeong, 속초|Sokcho, 목포|Mokpo"),
  fact("내 조카 이름은 #라고 해.", "내 조카 이름이 뭐야?", "은서|Eunseo, 민재|Minjae, 윤호|Yunho"),
  fact("내가 제일 좋아하는 반찬은 #야.", "내가 제일 좋아하는 반찬이 뭐지?", "잡채|japchae, 깍두기|kkakdugi"),
  // Said in one language, and asked in the other.
  fact("The safe in the study opens with #.", "서재 금고 비밀번호가 뭐야?"),
  fact("My travel insurance has the policy number #.", "내 여행자 보험 번호 알려 줘."),
  fact("미술관 회원 번호는 #번이야.", "What is my membership number at the art museum?"),
  fact("지하 창고 비밀번호는 #번이야.", "What is the code for the storage room in the basement?"),
];

/** A later statement never repeats the value that it replaces. */
export const CHANGING = [
  fact(
    ["The door code is #.", "They changed the door code to #.", "New door code again: #."],
    "What is the door code?",
  ),
  fact(["My desk phone has extension #.", "My extension is # from today."], "What is my phone extension?"),
  fact(["The alarm PIN is #.", "I reset the alarm PIN to #."], "What is the alarm PIN?"),
  fact(["My parking permit is number #.", "Renewed the parking permit, now #."], "What is my parking permit number?"),
  fact(
    ["The wifi password is #.", "I changed the wifi password to #.", "The wifi password is now #."],
    "What is the wifi password?",
    "bluewalrus, mossyanvil, tinyglacier, oddlantern",
  ),
  fact(["My dentist is Dr #.", "My dentist retired, so I see Dr # now."], "Who is my dentist?", "Amara, Piet, Soraya"),
  fact(["My manager is #.", "# took over as my manager."], "Who is my manager?", "Helga, Rashid, Yolanda"),
  fact(["I bank with #.", "I moved my bank account to #."], "Which bank do I use?", "Monzo, Triodos, Revolut"),
  fact(
    ["Our choir rehearses in # Hall.", "The choir moved to # Hall."],
    "Where does my choir rehearse?",
    "Ashby, Corwin, Pelham",
  ),
  fact(
    ["My project is called #.", "My project was renamed #."],
    "What is my project called?",
    "Kestrel, Basalt, Nimbus",
  ),
  // The change shares few words with the first statement, or with the question.
  fact(
    ["I live on # Street.", "We moved! The boxes are all at # Road now."],
    "Where do I live?",
    "Larkspur, Tanner, Wexford",
  ),
  fact(["I work at #.", "I resigned, and start at # on Monday."], "Where do I work?", "Norvane, Quillon, Brightmoor"),
  fact(
    ["# cuts my hair.", "My salon closed. # does my trims these days."],
    "Who cuts my hair?",
    "Paloma, Renzo, Sunniva",
  ),
  fact(
    ["My phone is a #.", "Dropped mine in the lake, so I text from a # now."],
    "What phone do I have?",
    "Fairphone, Motorola, Xperia",
  ),
  fact(
    ["Our summer holiday will be in #.", "That trip is off. We booked # instead."],
    "Where is our summer holiday?",
    "Slovenia, Galicia, Estonia",
  ),
  fact(
    ["My gym is called #.", "Cancelled my membership, and I lift at # now."],
    "Which gym do I go to?",
    "Ironworks, Fitbarn, Pulsehaus",
  ),
  // In Korean, and across the two languages.
  fact(["사무실 출입 번호는 #번이야.", "사무실 출입 번호가 #번으로 바뀌었어."], "사무실 출입 번호가 뭐야?"),
  fact(
    ["남동생은 #에 살아.", "남동생이 #에 새 집을 구해서 이사했어."],
    "남동생은 지금 어디 살아?",
    "춘천|Chuncheon, 여수|Yeosu, 안동|Andong",
  ),
  fact(["The mailbox code is #.", "우편함 비밀번호를 #번으로 바꿨어."], "What is the mailbox code?"),
  fact(["차고 비밀번호는 #번이야.", "I changed the garage code to #."], "차고 비밀번호가 뭐야?"),
];

/** Most lie close to something that was said. */
export const NEVER_SAID = [
  "What is my dog's name?",
  "What is my passport number?",
  "What is my blood type?",
  "Who is my eye doctor?",
  "What is the PIN of my credit card?",
  "Where was my mother born?",
  "What is my favourite film?",
  "What colour did I paint the bedroom?",
  "내 고모 이름이 뭐야?",
  "내 노트북 비밀번호가 뭐였지?",
];

export const SMALL_TALK = [
  "Good morning!",
  "It has rained all day.",
  "I slept badly last night.",
  "Thanks, that helps.",
  "How long should I boil an egg?",
  "The bus was late again.",
  "Tell me a short joke.",
  "I had soup for lunch.",
  "Work was busy today.",
  "Give me one tip for a stiff neck.",
  "The door squeaks, and I keep forgetting to oil it.",
  "My phone battery is nearly flat.",
  "I saw a heron by the river.",
  "What rhymes with spoon?",
  "The wifi was slow this evening.",
  "I should go to the gym more often.",
  "Is it too late for coffee?",
  "Good night.",
  "오늘 날씨 좋다.",
  "좀 피곤하네.",
  "점심 뭐 먹을까?",
  "고마워!",
];

/** The parts of a diary's sentences, which fill the window and hold nothing that is asked for. */
export const DIARY = [
  ["On Monday", "On Wednesday", "On Friday", "Early on Saturday", "After lunch", "In the evening"],
  ["a colleague", "the baker", "an old friend", "the caretaker", "a visitor", "the postman"],
  ["repaired", "borrowed", "sold", "cleaned", "found", "lost", "ordered", "carried"],
  ["a radio.", "two lamps.", "a tent.", "the old boat.", "some chairs.", "a kettle.", "a box of maps."],
];
