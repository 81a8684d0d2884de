// Turns of phrase that say what kind of message a text is. They cover English, Indonesian, Korean, Japanese and Chinese.

/** A question or a request to be told, with or without its question mark. */
export const ASKING =
  /[?？¿؟]|^\W*(?:what(?! an? )|when|where|who|which|why|how)\b|\b(?:tell me|remind me|remember|apa|siapa|kapan|berapa|mana|ceritakan)\b|언제|어디|누구|얼마|뭐였|알려|말해|기억|教えて|だっけ|いつ|どこ|什么|哪|谁|多少|告诉/i;

export const ASKING_WHEN = /^\W*(?:when|how long)\b|\bkapan\b|언제|いつ|什么时候/i;

/** A question whose answer is likely a name: of a person, a place or a title. */
export const ASKING_FOR_A_NAME =
  /\b(?:which|where|who|names?|siapa|mana|nama)\b|어디|누구|이름|どこ|誰|名前|哪|谁|名字/i;

export const HOLDS_A_QUESTION = /[?？؟]/;

export const ENDS_AS_QUESTION = /[?？؟]$/;

/** What people are later asked about is mostly what they told of themselves. */
export const ABOUT_ONESELF = /\b(?:i|my|we|aku|saya|kami)\b|(?:^| )(?:[나저]는|[내제]가|[난내제] |우리)|[私僕俺我]/i;

/** What someone has done, as against what they think or wish. */
export const TELLS_OF_A_DEED =
  /\b(?:i|we)(?:['’]ve| have)? (?:just |recently |also |finally )?(?:\w+ed|went|got|had|took|made|bought|been|was|did|saw|met)\b|\b(?:aku|saya|kami) (?:sudah|udah|baru|habis|pernah)\b|[았었했갔왔샀봤](?:어|다|습)|ました|我们?(?:刚|已经|[^，。]{1,4}[了过])/i;

/** And what they told as having happened, or as planned. */
export const ABOUT_TIME =
  /\b(?:yesterday|today|tonight|tomorrow|ago|last|next|recently|weekend|week|month|year|kemarin|besok|tadi|lalu|minggu|bulan|tahun)\b|어제|오늘|내일|지난|다음|작년|[昨今明][日天]|[先来上下][週周月]|去年/i;
