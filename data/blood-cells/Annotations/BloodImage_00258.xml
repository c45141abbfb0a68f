<annotation>
<filename>BloodImage_00258.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>Platelets</name><bndbox><xmin>129</xmin><ymin>81</ymin><xmax>150</xmax><ymax>101</ymax></bndbox></object>
<object><name>WBC</name><bndbox><xmin>111</xmin><ymin>112</ymin><xmax>193</xmax><ymax>194</ymax></bndbox></object>
<object><name>Platelets</name><bndbox><xmin>271</xmin><ymin>197</ymin><xmax>291</xmax><ymax>218</ymax></bndbox></object>
</annotation>
