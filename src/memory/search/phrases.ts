// Turns of phrase that say what kind of message a text is. They cover English, Indonesian, Korean, Japanese and Chinese.

/** A question or a request to be told, with or without its question mark. */
export const ASKING =
  /[?？¿؟]|^\W*(?:what(?! an? )|when|where|who|which|why|how)\b|\b(?:tell me|remind me|remember|apa|siapa|kapan|berapa|mana|ceritakan)\b|언제|어디|누구|얼마|뭐였|알려|말해|기억|教えて|だっけ|いつ|どこ|什么|哪|谁|多少|告诉/i;

export const ASKING_WHEN = /^\W*(?:when|how long)\b|\bkapan\b|언제|いつ|什么时候/i;

export const ENDS_AS_QUESTION = /[?？؟]$/;

/** What people are later asked about is mostly what they told of themselves. */
export const ABOUT_ONESELF = /\b(?:i|my|we|aku|saya|kami)\b|(?:^| )(?:[나저]는|[내제]가|[난내제] |우리)|[私僕俺我]/i;

/** And what they told as having happened, or as planned. */
export const ABOUT_TIME =
  /\b(?:yesterday|today|tonight|tomorrow|ago|last|next|recently|weekend|week|month|year|kemarin|besok|tadi|lalu|minggu|bulan|tahun)\b|어제|오늘|내일|지난|다음|작년|[昨今明][日天]|[先来上下][週周月]|去年/i;
